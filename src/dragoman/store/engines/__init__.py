"""Trained engines in the store: their versions, their trainings, and the large files of both."""
