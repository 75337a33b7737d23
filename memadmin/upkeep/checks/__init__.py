"""The checks. Each reads one owner's stock and yields the faults that it sees; none writes."""
