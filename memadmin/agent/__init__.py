"""What agents can do, shared by the HTTP API and MCP."""
