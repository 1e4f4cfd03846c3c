"""Existing programs as services."""
