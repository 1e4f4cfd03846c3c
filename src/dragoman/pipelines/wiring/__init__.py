"""Graphs of the operator's own: read from a file, bound to services, and run alone or within a profile."""
