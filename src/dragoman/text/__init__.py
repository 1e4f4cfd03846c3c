"""Text as sentences, markup and terms, and what keeps them safe from a model. Nothing here runs an engine."""
