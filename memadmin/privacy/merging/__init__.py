"""Makes two owners one person, and parts them again."""
