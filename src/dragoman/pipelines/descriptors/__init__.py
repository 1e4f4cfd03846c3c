"""The operator's own graphs: read from a file, bound to services, and cut into a profile's stages."""
