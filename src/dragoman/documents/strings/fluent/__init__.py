"""Project Fluent's `.ftl` files."""
