"""mem0's hosted protocol, so that its clients work unchanged. It gives no key a power that the API does not."""
