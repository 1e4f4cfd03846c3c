"""Finding words by their stems, in any language. Nothing here knows of a database."""
