"""Loading and storing glossaries and translation memories."""
