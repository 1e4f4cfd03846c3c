"""The strings of programs' interfaces, and the files that hold them."""
