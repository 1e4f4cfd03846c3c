"""A file for each command or group of commands."""
