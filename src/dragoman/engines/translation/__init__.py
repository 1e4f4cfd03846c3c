"""The services that translate, detect a language and combine translations."""
