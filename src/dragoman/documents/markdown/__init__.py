"""Markdown. Translations are spliced into its source."""
