"""What is worked out from memories and stored beside them, and the jobs that bring it up to date."""
