"""Dragoman's own HTTP and WebSocket API, a file for each resource."""
