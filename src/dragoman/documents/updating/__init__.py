"""Bringing a translated file up to date with its source. Start at `revision.py`."""
