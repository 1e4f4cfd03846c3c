"""Running a graph's nodes on other machines. This moves messages, and knows nothing of what they mean.

What is placed is a segment, and not a stream. That spreads one job or talk over all workers, and makes
failover the same as starting. Start at `caller.py` and `worker.py`; `cluster.proto` has the frames.
"""
