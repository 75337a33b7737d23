"""What an owner can see and do in the portal."""
