"""Kept transcripts: the lines of a tenant's channels, and of the recordings and talks that it keeps.

    with database.writing() as connection:
        source = sources.ensure(database, connection, tenant, "channel", "news")
        lines.append(database, connection, source, [SpokenLine(time, start, end, "ar", text)], limits.storage)
    lines.between(database, source, since, until, limit=100)
    while deletion.expire(database, source, before):
        ...

`text/search/query.py` has `mentions`, which finds a keyword as a search would. On PostgreSQL a transaction
locks a job or a talk, then a source, and then the tenant's storage.
"""
