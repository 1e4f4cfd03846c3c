"""Jobs in the database: their inputs, queues, leases, results and notifications.

An item has no row of its own while it waits. What waits is a span: a range of one job's inputs in one target.
A new job is one span for each target, so publishing, moving and cancelling touch a few rows, and a claim's
cost depends on neither the backlog nor the history. A claim cuts a lease from the front of a span, and
settling turns the lease into results, or back into spans.
"""
