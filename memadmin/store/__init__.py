"""The only code that writes a memory, its status, its search terms or a fingerprint."""
