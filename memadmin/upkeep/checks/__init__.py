"""The checks. Each reads an `OwnerSnapshot` and yields the faults that it sees; none writes."""
