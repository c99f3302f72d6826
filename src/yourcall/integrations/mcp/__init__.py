"""MCP: tools of our own, and a proxy that gates those of another server."""
