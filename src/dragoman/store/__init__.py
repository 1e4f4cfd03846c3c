"""What outlives the process: keys, usage, glossaries, memories, jobs, notifications and talks.

Every call blocks. The modules for jobs are functions that take the database first. On PostgreSQL their
transactions lock rows in one order, so that none deadlocks: a tenant, then jobs by number, then queues. A
lease changes hands only under its job's lock, and a waiting span only under its queue's. Times come from the
database's clock.
"""

from dragoman.store.database import Database
from dragoman.store.keys import Key, Keys
from dragoman.store.usage import Usage

__all__ = ["Database", "Key", "Keys", "Usage"]
