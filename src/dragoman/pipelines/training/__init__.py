"""Tenants' own engines: training them, keeping their versions, and giving one to a plan."""
