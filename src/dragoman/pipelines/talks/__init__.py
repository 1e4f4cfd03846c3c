"""One speaker and any number of listeners, each in a language of their own."""
