"""Translations that people made, as data to train on and to test with."""
