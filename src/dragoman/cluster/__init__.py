"""Running a graph's nodes on other machines. This moves messages, and knows nothing of what they mean."""
