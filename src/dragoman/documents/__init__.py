"""From a file's content to units of text, and back. Nothing here calls an engine."""
