"""Running models: their lanes, threads, child processes and share of memory."""
