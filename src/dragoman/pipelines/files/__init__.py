"""Translating a file or a folder in this process."""
