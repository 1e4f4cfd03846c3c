"""Channels: who follows each, how far it has been heard, and its gaps. Their lines are kept transcripts.

No URL is stored. On PostgreSQL a transaction locks a channel, then its source, and then the tenant's storage.
"""
