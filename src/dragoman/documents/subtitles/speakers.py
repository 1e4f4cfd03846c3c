"""How a line of subtitles shows who speaks: by a dash, or by a label such as `Rose Baker:` or `(Rose Baker)`.

`Remember this:` and `[door slams]` look like labels too, so the whole file decides which of them are names.
"""

import html
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

#: One character that takes no ink, as any of the formats may spell it.
BLANK = r"(?:[\s\u200e\u200f]|&(?:nbsp|lrm|rlm|#160|#x[aA]0);|\\h)"

_NAME = r"\p{L}(?:[^:：\[\]()!?\"]|\([^()]{0,40}+\)|\[[^\[\]]{0,40}+\]){0,60}+"
_LEAD = regex.compile(
    rf"{BLANK}*+(?P<dash>(?:[-‐–—](?![-\d])|>>++|(?:&gt;){{2,}}+){BLANK}*+)?"
    rf"(?:(?P<label>{_NAME}(?::(?={BLANK}|$)|：)|(?:\[[^\[\]]{{0,60}}+\]|\([^()]{{0,60}}+\)):?){BLANK}*+)?"
)
_ASIDE = regex.compile(r"(?<=\S)\s?[\[(][^\[\]()]*+[\])]")
_WORD = regex.compile(r"[\p{L}\d][^\s,]*+")
_SMALL_WORD = regex.compile(r"\b\p{Ll}++\b")
_PARTICLE = regex.compile(
    r"(?:al|bin|binti|d[aeiou]|d[ao]s|de[lnr]|el|l[ae]|te[nr]|v[ao]n|y|zu)|[ad]l?['’-].+"
)
_FINISHED = regex.compile(r"(?r)[\p{Sentence_Terminal}…]\W*")
# Words that stand where a name does, however often.
_NO_NAME = regex.compile(
    r"(?i)(?:answer|applause|attention|caution|chapter|danger|day|episode|example|fact|hint|important|laughter"
    r"|lesson|listen|look|music|note|number|option|part|question|remember|reminder|rule|source|step"
    r"|summary|tip|update|warning|first|second|third|next|finally|breaking news|fun fact|pro tip"
    r"|achtung|antwort|applaus|beispiel|frage|hinweis|kapitel|musik|schritt|teil|tipp"
    r"|astuce|chapitre|étape|exemple|musique|remarque|réponse"
    r"|aplausos|capítulo|consejo|ejemplo|música|nota|paso|pregunta|respuesta|музыка|音楽|音乐|음악|注意)"
    r"(?: #?(?:\d+|[ivx]+|one|two|three|four|five|six|seven|eight|nine|ten))?"
)
_MOST_WORDS = 5


@dataclass(frozen=True, slots=True)
class Lead:
    """What precedes a line's words: so many characters, with or without a dash and a speaker's `name`.

    A line that `may_be_named` begins with what could be a name, but nothing in the file bears that out.
    """

    length: int
    has_dash: bool
    name: str = ""
    may_be_named: bool = False


def lead_of(line: str, names: Collection[str]) -> Lead:
    found = _LEAD.match(line)
    assert found
    has_dash, label = bool(found["dash"]), found["label"]
    if not label:
        return Lead(found.end(), has_dash)
    if label in names:
        return Lead(found.end(), has_dash, label)
    return Lead(found.start("label"), has_dash, may_be_named=_has_colon(label) and _is_name_like(label))


def names_in(cues: Sequence[Sequence[str]]) -> set[str]:
    """The labels that are speakers' names, given the lines of each cue without their tags."""
    # A line that rolls up through several cues is still one line.
    speeches = {speech for lines in cues for speech in _labelled(lines)}
    counts = Counter(label for label, _ in speeches if not _NO_NAME.fullmatch(_bare(label)))
    plain = {label for label in counts if _is_name_like(label)}
    with_colon = set(filter(_has_colon, counts))

    def is_transcript(labels: set[str]) -> bool:
        """Whether most cues have one of these labels, as those of a meeting do."""
        total = sum(counts[label] for label in labels if label in plain or counts[label] > 1)
        return total > 1 and 2 * total > sum(map(bool, cues)) and bool(labels & plain)

    if is_transcript(with_colon):  # In a meeting, people call themselves anything.
        return {
            label for label in with_colon if label in plain or counts[label] > 1 or len(_words(label)) <= 2
        }
    if is_transcript(in_brackets := counts.keys() - with_colon):
        return {label for label in in_brackets if label in plain or not _bare(label)}
    return _names_in_film({label: counts[label] for label in plain & with_colon}, cues)


def _names_in_film(counts: Mapping[str, int], cues: Sequence[Sequence[str]]) -> set[str]:
    """The names in a file where most cues have none. Once one is certain, the file is known to use them."""
    if not counts:
        return set()
    small = {word for lines in cues for line in lines for word in _SMALL_WORD.findall(line)}
    possible = {
        label
        for label in counts
        if label.isupper() or (label != label.lower() and not small.issuperset(_words(label.lower())))
    }
    is_certain = any(counts[label] > 1 or label.isupper() or len(_words(label)) > 1 for label in possible)
    return possible if is_certain else set()


def _labelled(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each label that opens a speech in a cue, with the first line of that speech."""
    is_open = False
    for index, line in enumerate(lines):
        found = _LEAD.match(line)
        assert found
        if (label := found["label"]) and (found["dash"] or not is_open):
            words = line[found.end() :] or "".join(lines[index + 1 : index + 2])
            # Where all is in capitals, they do not set a name apart.
            is_shouted = label.isupper() and words.isupper() and len(_words(label)) > 2
            if words and not is_shouted:
                yield label, words
        elif not index or is_open:
            is_open = found.end() < len(line) and not _FINISHED.match(line)


def _has_colon(label: str) -> bool:
    return label.endswith((":", "："))


def _bare(label: str) -> str:
    """A label without its colon or brackets, and without an aside such as `(she/her)`."""
    name = html.unescape(label).rstrip(":： \xa0")
    return (name[1:-1] if name.startswith(("[", "(")) else _ASIDE.sub("", name)).strip()


def _words(label: str) -> list[str]:
    return _WORD.findall(_bare(label))


def _is_name_like(label: str) -> bool:
    words = [word for word in _words(label) if not _PARTICLE.fullmatch(word)]
    if not 0 < len(words) <= _MOST_WORDS or _NO_NAME.fullmatch(_bare(label)):
        return False
    if label.lower() == label.upper():  # A script with no capitals has only brevity to go by.
        return len(words) <= 2 and words[0][0].isalpha() and max(map(len, words)) <= 8
    return not any(word[0].islower() for word in words)
