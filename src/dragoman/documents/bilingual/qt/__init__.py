"""Qt Linguist's `.ts` files."""
