"""Models' files: on the hub, in archives, and in the library's own folder."""
