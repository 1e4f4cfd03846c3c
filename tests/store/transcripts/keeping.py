from dragoman.store.transcripts import deletion, lines, sources
from dragoman.store.transcripts.lines import SpokenLine

NOON = 1_700_000_000.0


def said(seconds, text, language="en", speaker=None, **translations):
    return SpokenLine(NOON + seconds, seconds, seconds + 1, language, text, speaker, translations)


def keep(database, given, tenant="ann", name="news", kind="channel", most=10**9):
    with database.writing() as connection:
        source = sources.ensure(database, connection, tenant, kind, name)
        lines.append(database, connection, source, given, most)
    return sources.find(database, tenant, kind, name)


def sweep(database):
    list(deletion.purge(database))
    list(deletion.IndexScrubber(database).steps())
