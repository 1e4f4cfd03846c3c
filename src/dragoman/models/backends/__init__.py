"""The inference libraries that model families run on."""
