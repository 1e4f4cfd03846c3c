"""The services that translate, and that combine translations."""
