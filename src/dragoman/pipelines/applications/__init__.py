"""Running one of the operator's own graphs by itself, as `dragoman run` does."""
