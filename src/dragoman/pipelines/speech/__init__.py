"""Recordings, live streams and speaking a text."""
