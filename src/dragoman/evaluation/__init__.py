"""Scoring translations against people's, and the report of that. It calls no engine."""
