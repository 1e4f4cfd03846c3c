"""Glossaries and translation memories, as they are searched."""
