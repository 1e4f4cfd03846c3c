"""Writing stored memories and glossaries as files, a piece at a time, and reading those back."""
