"""Translating texts, with or without markup."""
