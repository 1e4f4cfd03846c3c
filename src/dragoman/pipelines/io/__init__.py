"""The files that a task reads and writes, and the child processes that work on them."""
