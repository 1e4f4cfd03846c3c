"""Qt's plural forms, whose number and order are its own and not CLDR's."""

import re
from typing import NamedTuple

from dragoman import languages


class Numerus(NamedTuple):
    """How many `forms` a language has, which is for `one`, and whether other numbers share that."""

    forms: int
    one: int = 0
    is_shared: bool = False
    many: int = -1
    """The form for most larger numbers."""


# Qt gives any other language one form.
_LANGUAGES = {
    Numerus(
        2
    ): "aa ab af am as ay az ba bg bn ca co da de el en eo es et eu fi fo fur fy gl gu ha he hi ia ie it "
    "ka kk kl km kn ks ku kw ky la lb ln lo mg ml mn mr ne nl nn no nso oc or pa ps qu rm rn rw sd si sn so "
    "sq ss st sv sw ta te tg tk tn to ts ug ur uz vo wo xh yi zu",
    Numerus(2, is_shared=True): "br fr hy is pt ti tl wa",
    Numerus(3): "cs dv ga gv ik iu mi pl ro sa se sk sm",
    Numerus(3, is_shared=True): "be bs hr lt mk ru sr uk",
    Numerus(3, is_shared=True, many=1): "lv",
    Numerus(4): "mt",
    Numerus(4, is_shared=True): "gd sl",
    Numerus(5, one=1): "cy",
    Numerus(6, one=1, many=4): "ar",
}
_RULES = {language: rule for rule, codes in _LANGUAGES.items() for language in codes.split()}
_OPTIONAL_ENDING = re.compile(r"(?<=[^\W\d_]{2})(?:(?P<y>y)\(ies\)|\((?P<ending>e?s)\))")
_NUMBER = re.compile(r"%L?n")


def rule_for(language: str) -> Numerus:
    return _RULES.get(languages.base(language), Numerus(1, is_shared=True))


def singular_and_plural(source: str) -> tuple[str, str]:
    """The two readings of a source such as `%n file(s)`."""
    return (
        _OPTIONAL_ENDING.sub(lambda found: found["y"] or "", source),
        _OPTIONAL_ENDING.sub(lambda found: found["ending"] or "ies", source),
    )


def needs_number(rule: Numerus) -> bool:
    """Whether there is a form for one, and it serves other numbers too."""
    return rule.forms > 1 and rule.is_shared


def takes_singular(rule: Numerus, singular: str, plural: str) -> bool:
    """Whether the singular can be the form for one. "One file" cannot, where that form also serves 21."""
    lacks_number = _NUMBER.search(plural) and not _NUMBER.search(singular)
    return rule.forms > 1 and not (rule.is_shared and lacks_number)
