"""The erasure ledger, which lets a restored backup forget what was erased since."""
