"""Small pieces of a report's HTML. A parameter is HTML only if its name says so: all else is escaped."""

from collections.abc import Iterable, Sequence
from html import escape

from rapidfuzz.distance import Indel

from dragoman.evaluation.words import token_ranges
from dragoman.text.direction import is_right_to_left

# In characters. It bounds the comparison of two texts, whoever wrote the report.
_LONGEST = 1000


def isolated(text: str) -> str:
    """A name or a word, whose direction does not spill into the sentence around it."""
    return f"<bdi>{escape(_cut(text))}</bdi>"


def quoted(text: str, language: str, against: str | None = None, kind: str = "differs") -> str:
    """A text in its language. Its words that are not in `against`, in that order, get a `kind` of mark."""
    text, parts, written = _cut(text), [], 0
    for start, end in _differences(text, _cut(against)) if against is not None else ():
        parts += [escape(text[written:start]), f'<mark class="{kind}">{escape(text[start:end])}</mark>']
        written = end
    direction = "rtl" if is_right_to_left(language) else "ltr"
    body = "".join(parts) + escape(text[written:])
    return f'<div class="text" lang="{escape(language[:35])}" dir="{direction}">{body}</div>'


def section(heading: str, explanation: str, *html: str) -> str:
    opening = f'<h2>{escape(heading)}</h2><p class="note">{escape(explanation)}</p>'
    return f"<section>{opening}{''.join(html)}</section>"


def table(html_headings: Sequence[str], html_rows: Iterable[Sequence[str]]) -> str:
    """Its first column names the rows, and the rest are figures."""
    head = "".join(f'<th scope="col">{each}</th>' for each in html_headings)
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for name, *cells in html_rows
    )
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def figure(heading: str, html: str, keys: Iterable[tuple[str, str]]) -> str:
    """A plot under its heading, with the class of each colour and what it stands for."""
    legend = "".join(f"<span>{key(colour, name)}</span>" for colour, name in keys)
    return f'<figure><figcaption>{escape(heading)}</figcaption>{html}<p class="legend">{legend}</p></figure>'


def key(colour: str, name: str) -> str:
    return f'<i class="swatch {colour}"></i>{isolated(name)}'


def side_by_side(*html: str) -> str:
    return f'<div class="columns">{"".join(html)}</div>'


def chips(html_items: Iterable[str]) -> str:
    return f'<ul class="chips">{"".join(f"<li>{each}</li>" for each in html_items)}</ul>'


def _differences(text: str, other: str) -> list[tuple[int, int]]:
    ranges = token_ranges(text)
    words = [text[start:end] for start, end in ranges]
    others = [other[start:end] for start, end in token_ranges(other)]
    found: list[tuple[int, int]] = []
    previous = None
    for edit in Indel.editops(words, others):
        if edit.tag == "delete":
            start, end = ranges[edit.src_pos]
            found.append((found.pop()[0] if previous == edit.src_pos - 1 else start, end))
            previous = edit.src_pos
    return found


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
