"""The terms of a glossary that a recogniser may not know."""

from collections.abc import Sequence
from itertools import islice

from dragoman.text.lexicons import inflection
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.vocabulary import LONGEST_ENTRY

# So many of a glossary's terms are looked at.
_EXAMINED = 5000


def rare_terms(glossaries: Sequence[Glossary], source: str | None) -> list[str]:
    """Its names, and then its terms with a word that the language's dictionary lacks."""
    names, others = [], []
    for glossary in glossaries:
        for term, is_name in islice(glossary.source_terms(source), _EXAMINED):
            if len(term) > LONGEST_ENTRY:
                continue
            if is_name:
                names.append(term)
            elif source and not all(
                inflection.lemma_of(word, source) for word in term.split() if len(word) > 1
            ):
                others.append(term)
    return [*names, *others]
