"""HTTP and WebSocket routes. Start at `app.py`; `processes/server.py` puts it on a port."""
