"""Models' files: on the hub, in Mozilla's registry, in archives, and in the library's own folder."""
