"""Finding where the words of a source went in its translation, so that markup can follow them."""
