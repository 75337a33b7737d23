"""Background work: its list, and the progress and result of one job."""
