"""Scoring engines and profiles on a test file."""
