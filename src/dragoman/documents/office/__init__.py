"""Office documents and e-books, which are zip archives."""
