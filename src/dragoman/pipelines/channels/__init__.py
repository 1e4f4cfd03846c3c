"""The streams that a server follows because its settings name them."""
