"""Searching kept transcripts, for the routes and the Python API."""
