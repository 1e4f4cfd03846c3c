"""Delivering notifications as Standard Webhooks."""
