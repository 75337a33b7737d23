"""What staff look into and decide."""
