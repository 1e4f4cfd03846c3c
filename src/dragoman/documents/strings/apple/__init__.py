"""Apple's three formats for an app's strings."""
