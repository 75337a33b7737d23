"""The pages under /me/, where an owner sees and decides about their own memories."""
