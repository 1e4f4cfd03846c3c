"""The commands for what a server hears and keeps."""
