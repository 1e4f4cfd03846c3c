"""The tables of jobs, queues and notifications. Each module is functions that take the database first."""
