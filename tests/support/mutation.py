"""Damaging real samples at random, but in the same way each time.

For a longer campaign, or another: `FUZZ_TIMES=50 FUZZ_SEED=2 pytest -k fuzz`.
"""

import os
import re
import signal
import traceback
import tracemalloc
from contextlib import contextmanager
from copy import deepcopy
from random import Random

from lxml import etree

from tests.documents.office.libreoffice import members, zipped

TIMES, SEED = int(os.environ.get("FUZZ_TIMES", "1")), os.environ.get("FUZZ_SEED", "")

SYNTAX = [
    *"<>&\"'\\{}[]()#%$*_`~|=:;,.!?@/+-\n\r\t \0\x1f\x85\xa0\u2028\ufeff\u0301ßİ猫²٣🎉",
    *["\r\n", "\n\n", "    ", "[X1X]", "X1", "%s", "%1$d", "{0}", "{{a}}", "{n, plural, other {# b}}"],
    *["<b>", "</b>", "<br/>", "<p>", "<!--", "-->", "<![CDATA[", "]]>", "&amp;", "&#0;", "&#xD800;"],
    *["\\u", "\\ud800", "\\x", "\\n", "**", "](a)", "```", "---", "- ", "> ", "Dr. ", "www.a.org", " word "],
]
NUMBERS = ["", "0", "-1", "1.5", "²", "1e999", "nan", "255", "2147483648", "9" * 19, "9" * 5000]
VALUES = [None, True, 0, -1, 1.5, 2**31, 2**70, float("inf"), "", "a", "..", "\0", "\ud800", [], [[]], {}]
_TOKEN = re.compile(rb"<[^<>]*>|\w+|\s+|.", re.DOTALL)


def as_text(random, data):
    """Words, tags and lines are dropped, doubled and moved, and pieces of syntax are put in."""
    for _ in range(random.choice([1, 1, 2, 3, 6])):
        parts = (_TOKEN.findall(data) if random.random() < 0.8 else data.splitlines(True)) or [b""]
        at, length = random.randrange(len(parts)), random.choice([1, 1, 1, 2, 5])
        match random.randrange(8):
            case 0:
                del parts[at : at + length]
            case 1:
                parts[at : at + length] *= random.choice([2, 3, 30])
            case 2:
                parts.insert(at, random.choice(parts))
            case 3:
                parts[at] = random.choice(parts)
            case 4:
                at = random.choice([at for at, part in enumerate(parts) if re.search(rb"\d", part)] or [at])
                parts[at] = re.sub(rb"\d+", random.choice(NUMBERS).encode(), parts[at], count=1)
            case 5 if random.random() < 0.2:
                parts[at:] = [random.randbytes(random.randrange(3))]
            case _:
                parts.insert(at, random.choice(SYNTAX).encode())
        data = b"".join(parts)
    return data


def as_bytes(random, data, within=None):
    """`within` is the range that holds the structure, where the rest is only numbers."""
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4])):
        at = random.choice(within or range(len(data) + 1))
        match random.randrange(8):
            case 0:
                del data[at : at + random.choice([1, 4, len(data)])]
            case 1:
                data[at:at] = random.randbytes(random.randrange(1, 5))
            case 2:
                data[at : at + 4] = random.choice([0, 2**27, 2**31 - 1, 2**32 - 1]).to_bytes(4, "little")
            case _:
                data[at : at + 1] = random.choice([random.randbytes(1), bytes([random.randrange(16)])])
    return bytes(data)


def as_xml(random, data):
    """It stays well-formed, and so gets past the parser to the code that knows the vocabulary."""
    root = etree.fromstring(data)
    for _ in range(random.choice([1, 2, 3, 6])):
        elements = list(root.iter("*"))
        element, other = random.choice(elements), random.choice(elements)
        said = "".join(random.choices([each for each in SYNTAX if each not in "\0\x1f"], k=3))
        match random.randrange(8):
            case 0 if element is not root:
                element.getparent().remove(element)
            case 1 if len(elements) < 1000:
                element.insert(random.randint(0, len(element)), deepcopy(other))
            case 2:
                element.tag = other.tag
            case 3 if element.attrib:
                del element.attrib[random.choice(element.keys())]
            case 4 if element.attrib:
                element.set(random.choice(element.keys()), random.choice([*NUMBERS, said, *other.values()]))
            case 5:
                element.insert(0, random.choice([etree.Comment("a"), etree.PI("a")]))
                element[0].tail = random.choice([None, "a word"])
            case 6:
                element.attrib.update(other.attrib)
            case _:
                element.text = random.choice([None, random.choice(NUMBERS), f"A {said} word"])
    return etree.tostring(root)


def as_value(random, value):
    """One place in what JSON can hold is dropped, or gets a value of any type."""
    if not (value and isinstance(value, dict | list)) or random.random() < 0.1:
        return random.choice(VALUES)
    value = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = as_value(random, value[key])
    return value


def as_archive(random, data, mutate):
    """The zip file itself is damaged, or it loses a member, or `mutate` changes one."""
    if random.random() < 0.25:
        return as_bytes(random, data, range(data.index(b"PK\1\2"), len(data)))
    parts = members(data)
    # Most parts of an office file are styles and themes, which nothing reads.
    name = random.choices(list(parts), [1 + 10 * (b"door" in part) for part in parts.values()])[0]
    if random.random() < 0.1:
        del parts[name]
    else:
        parts[name] = mutate(random, name, parts[name])
    return zipped(parts, 0)


def campaign(name, rounds, make, check):
    """`check` says whether what `make` made was accepted. Each place that raises is reported once."""
    found, accepted = {}, 0
    for number in range(rounds * TIMES):
        made = make(Random(f"{SEED} {name} {number}"))
        try:
            with ending():
                accepted += bool(check(made))
        except (Exception, Hang) as error:
            error.add_note(f"round {number} of {name}: {made!r:.1500}")
            cause = error.__cause__ or error
            found.setdefault((type(cause), *traceback.extract_tb(cause.__traceback__)[-1][:2]), error)
    if found:
        raise BaseExceptionGroup(name, list(found.values()))
    assert accepted, "every sample was refused, so little was tried"


@contextmanager
def refusing(kind, saying=""):
    """It may end in a refusal of one line. One that wraps another exception was not foreseen."""
    try:
        yield
    except kind as error:
        if error.__cause__ or "\n" in str(error) or not re.search(saying, str(error)):
            raise


@contextmanager
def within_memory(megabytes):
    tracemalloc.start()
    try:
        yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < megabytes << 20


class Hang(BaseException):
    """No parser may take it for a fault of the file."""


@contextmanager
def ending(seconds=5):
    """They are seconds of this process's own work, so a busy machine is no hang."""

    def interrupt(*_):
        raise Hang

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
