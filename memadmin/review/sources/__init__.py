"""Sources of memories: their record, blocking and revoking."""
