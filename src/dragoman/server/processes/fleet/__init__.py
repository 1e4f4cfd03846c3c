"""Workers on a Ray cluster that exists. Ray places and restarts them, and carries none of their work."""
