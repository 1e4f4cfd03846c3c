"""Writes `endings.tsv`: the commonest ways in which a word's end changes in simplemma's dictionaries."""

from collections import Counter
from itertools import islice
from pathlib import Path

from rapidfuzz.distance import Prefix
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES
from simplemma.strategies.dictionaries.stream_dictionary_factory import StreamDictionaryFactory

TABLE = Path(__file__).parent.parent / "src/dragoman/text/lexicons/endings.tsv"
SAMPLED, MOST_RULES, LEAST_SEEN = 15_000, 300, 3
# Historical languages, and one whose words change at the front.
LEFT_OUT = {"enm", "grc", "sw"}


def rules(language: str) -> list[str]:
    dictionary = StreamDictionaryFactory().get_dictionary(language)
    seen: Counter[str] = Counter()
    for form in islice(dictionary, 0, None, len(dictionary) // SAMPLED + 1):
        lemma, form = dictionary[form].lower(), form.lower()
        shared = Prefix.similarity(lemma, form)
        if shared > 1 and form != lemma and " " not in form + lemma and ">" not in form + lemma:
            seen[f"{lemma[shared:]}>{form[shared:]}"] += 1
    return [rule for rule, count in seen.most_common(MOST_RULES) if count >= LEAST_SEEN]


if __name__ == "__main__":
    lines = [
        "# Written by scripts/make_endings.py. In `y>ies`, a lemma loses the first and gains the second."
    ]
    lines += (f"{each}\t{' '.join(rules(each))}" for each in sorted(SUPPORTED_LANGUAGES - LEFT_OUT))
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")
