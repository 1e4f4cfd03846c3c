"""The one reader of people's translations, as glossaries, as memories and as data to train on."""

from dragoman.documents.entries.reading import is_bilingual, of_pairs, read

__all__ = ["is_bilingual", "of_pairs", "read"]
