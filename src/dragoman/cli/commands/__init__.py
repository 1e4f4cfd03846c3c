"""A file for each command or group of commands, and for the work that is too slow to import for `--help`."""
