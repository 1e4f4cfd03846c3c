"""Parser rules for the blocks that documentation sites add to Markdown.

Their lines become tokens of type `site`. Such a token's `info` names the syntax, and its `meta` may have the
range of a `title` in its content. The body of a container is parsed like the rest of the page.
"""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_block
from markdown_it.common.html_blocks import block_names
from markdown_it.rules_block import StateBlock

from dragoman.documents.markdown import tags

_Rule = Callable[[StateBlock, int, int, bool], bool]

_MYST_PROSE = (
    "admonition|attention|caution|danger|error|hint|important|note|seealso|tip|warning|card|dropdown"
    "|grid-item-card|margin|sidebar|tab-item|topic"
)
_HTML_BLOCK = "|".join(block_names)
_COMPONENT = r"</?(?:[A-Z][a-z]|[A-Z]++[a-z]|>)"
_WITH_MARKDOWN = r"""<\w++[^<>]*?\smarkdown(?!=["']?0)[\s=>]"""
_TEMPLATE = f"{tags.CODE}|{tags.TEMPLATE}"
_ELEMENT = f"{tags.CODE_ELEMENT}|{tags.ELEMENT}"
# Each pattern reaches to the end of a line, which need not be the first.
_SYNTAX = {
    "admonition": r"""(?:!!!|\?\?\?\+?)[ ]?[\w-]++[\w -]*+(?:"(?P<title>.*)"|.*+)""",
    "tab": r"""===[+!]{0,2}[ ]++"(?P<title>.*)" """,
    "block": r"""/{3,}+(?:[ ]*+html\b.*+
        | [ ]*+[\w-]++(?:[ ]*+\|[ ]*+(?:\w++=.*+|[ <>^\d.]*+(?:\#\S*+|(?P<title>.*+))))?)?""",
    "snippet": r";*+-++8<-++(?:[ ].*+|(?:\n(?![ \t]*+-++8<).*+)*+\n[ \t]*+-++8<-++)|\{[!*].*[!*]\}|<<<[ ].*+",
    "abbreviation": r"\*\[[^\[\]\n]++\][ ]?:[ ]*+(?P<title>.*+)",
    "alert": r"\[![\w-]++[\w| -]*+\][+-]?(?![(\[])[ ]*+(?P<title>.*+)",
    # The name of an object to document, or of a container with options, and the options.
    "options": r""":::[ ]++[\w.:/-]++(?=[ ]*+\n[ \t]++[:\w-]++:\s)(?:\n[ \t]++\S.*+)++""",
    "myst": rf""":{{3,}}+\{{(?:(?:{_MYST_PROSE})\}}[ ]*+(?P<title>.*+)|[\w:-]++\}}.*+)
        (?:\n[ \t]*+:[\w-]++:.*+)*+""",
    "labelled": r":{2,}+[ ]*+[\w-]++\[(?P<title>.*)\](?:\{.*+)?",
    "container": r":{3,}+[ ]*+(?:[\w.-]++[ ]++(?P<title>(?!\w++[:=]\S)(?:(?!:::)[^{\n])++))?.*+",
    "formula": r"""\$\$[ ]*+(?:\n(?![ \t]*+\$\$).++(?<!\$\$))*+\n.*\$\$
        | \\\[[ ]*+(?:\n(?![ \t]*+\\[\[\]]).++)++\n[ \t]*+\\\]
        | \\begin\{(?P<name>\w++\*?)\}(?:(?!\\(?:begin|end)\{(?P=name)\}|\n\n)[\s\S]){0,5000}+\\end\{.*+""",
    "marker": r"\[TOC\]|\^|\([\w:.-]++\)=",
    "module": rf"""import[ ](?:(?:[\w*, ]++|\{{[^{{}}]*+\}})++(?<=[ ]from[ ]))?['"].*+
        | export[ ](?=default[ ]|(?:const|let|var|class|(?:async[ ])?function)[ ]++[\w${{]|\{{|\*[ ])
          (?:{tags.BRACES}|\n(?=.)|\n++(?=[ \t)\]])|.)++""",
    "tags": rf"(?:(?:{_TEMPLATE}|(?={_COMPONENT})(?:{_ELEMENT}))[ \t]*+)++",
    "attributes": rf"(?:{tags.ATTRIBUTE_LIST}[ ]*+)++",
    "markdown in html": rf"(?={_WITH_MARKDOWN})(?:{tags.ELEMENT}[ \t]*+)++",
}
# In MDX every tag is JSX, with Markdown inside, and braces hold JavaScript.
_MDX_SYNTAX = {
    "jsx": rf"(?:(?:{_TEMPLATE}|{_ELEMENT}|{tags.BRACES})[ \t]*+)++",
    "element": rf"""(?=<(?P<name>(?:{_HTML_BLOCK})\b|[A-Z][\w.]*+)){tags.ELEMENT}
        (?P<title>(?:(?!</(?P=name)>).)++)(?:</[\w.]++>)++""",
}
_PROSE_FENCE = re.compile(rf"(`{{3,}}+|~{{3,}}+)(?:mdx-code-block|\{{(?:{_MYST_PROSE})\}} *+(?P<title>.*+))")
_OPTION = re.compile(r":[\w-]+:")
_DEFINITION = re.compile(r":[ \t]+(?=\S)")
_LETTER = re.compile(r"(?:(?:[a-z#]|[ivxl]{2,7}+)[.)]|(?:[A-Z]|[IVXL]{2,7}+)(?:\)|\.[ ]))[ \t]+(?=\S)")
_INTERRUPTS: list[str] = ["paragraph", "reference", "blockquote", "list"]


def add_rules(parser: MarkdownIt, *, mdx: bool) -> None:
    """Teach a parser the sites' blocks. In MDX, indentation makes no code."""
    rules = parser.block.ruler
    rules.before("fence", "prose_fence", _prose_fence)
    rules.before("hr", "site", _lines_rule(_SYNTAX | _MDX_SYNTAX if mdx else _SYNTAX), {"alt": _INTERRUPTS})
    rules.before("hr", "definition_list", _definition, {"alt": ["paragraph"]})
    rules.before("hr", "lettered_item", _lettered_item, {"alt": ["paragraph"]})
    if mdx:
        parser.disable(["code", "html_block"])
        rules.before("hr", "comment", _comment, {"alt": _INTERRUPTS})
        rules.at("lheading", _at_own_indent(rules_block.lheading))
        rules.at("paragraph", _at_own_indent(rules_block.paragraph))


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _line(state: StateBlock, line: int) -> str:
    return state.src[_start(state, line) : state.eMarks[line]]


def _push(state: StateBlock, first: int, syntax: str, found: re.Match[str]) -> None:
    """Make a token of the lines that a pattern has matched."""
    state.line = first + found[0].count("\n") + 1
    token = state.push("site", "", 0)
    token.info, token.map = syntax, [first, state.line]
    token.content = "\n".join(_line(state, line) for line in range(first, state.line))
    if title := found.groupdict().get("title"):
        start = found.start("title") - found.start()
        token.meta["title"] = start, start + len(title.rstrip())


def _lines_rule(syntaxes: dict[str, str]) -> _Rule:
    patterns = {name: re.compile(rf"(?:{it})[ \t]*+(?!.)", re.VERBOSE) for name, it in syntaxes.items()}

    def rule(state: StateBlock, first: int, end: int, silent: bool) -> bool:
        start = _start(state, first)
        if state.is_code_block(first) or re.match(r"(?!import|export)\w", state.src[start : start + 6]):
            return False
        matches = ((name, it.match(state.src, start, state.eMarks[end - 1])) for name, it in patterns.items())
        syntax, found = next((each for each in matches if each[1]), ("", None))
        if not found:
            return False
        if syntax == "tags" and _is_in_sentence(state, first, found, silent):
            return False
        if not silent:
            _push(state, first, syntax, found)
            if syntax in ("admonition", "tab") or (syntax == "markdown in html" and "span" in found[0]):
                _body(state, state.line, end, state.sCount[first] + 4)
        return True

    return rule


def _is_in_sentence(state: StateBlock, first: int, found: re.Match[str], interrupting: bool) -> bool:
    """Whether a tag is alone on its line only because a sentence was wrapped around it."""
    if "\n" in found[0] or found[0].startswith("{%"):
        return False
    if (tags.name_of(found[0]) or ("", False))[1]:
        return False
    before, after = _line(state, first - 1).rstrip()[-1:], _line(state, first + 1)[:1]
    if not found[0].startswith(("{{<", "{{%", "<")):
        return interrupting or after.isalpha()
    return interrupting and (before.islower() or before == ",") and (after.islower() or not after)


def _body(state: StateBlock, first: int, end: int, indent: int) -> None:
    """Parse the lines that are indented so far, one level deeper."""
    state.push("body_open", "", 1)
    outer, state.blkIndent = state.blkIndent, indent
    state.md.block.tokenize(state, first, end)
    state.blkIndent = outer
    state.push("body_close", "", -1)


def _definition(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """The rule for a definition, which follows its terms and begins with a colon."""
    if not first or state.is_code_block(first) or not (marker := _DEFINITION.match(_line(state, first))):
        return False
    if not silent:
        if state.tokens and state.tokens[-1].type == "paragraph_close":
            state.tokens[-2].meta["terms"] = True
        _item(state, first, end, marker[0])
    return True


def _lettered_item(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """The rule for an item of a list that counts in letters or Roman numerals."""
    if state.is_code_block(first) or not (marker := _LETTER.match(_line(state, first))):
        return False
    if silent:
        # Within a sentence, this is a word that was wrapped onto the line.
        return state.sCount[first] < state.blkIndent or marker[0][:-1].rstrip(".) ") in ("a", "i", "#")
    _item(state, first, end, marker[0])
    return True


def _item(state: StateBlock, first: int, end: int, marker: str) -> None:
    """Parse what follows a marker, and the lines that are indented as far."""
    shift, indent = state.tShift[first], state.sCount[first]
    state.tShift[first] += len(marker)
    state.sCount[first] += min(len(marker.expandtabs(4)), 4)
    _body(state, first, end, state.sCount[first])
    state.tShift[first], state.sCount[first] = shift, indent


def _prose_fence(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """The rule for a fence whose content is Markdown."""
    if not (found := _PROSE_FENCE.fullmatch(_line(state, first))):
        return False
    closing = (line for line in range(first + 1, end) if _line(state, line).startswith(found[1]))
    last = next(closing, end)
    _push(state, first, "fence", found)
    while state.line < last and _OPTION.match(_line(state, state.line)):
        state.line += 1
    outer, state.lineMax = state.lineMax, last
    _body(state, state.line, last, state.blkIndent)
    state.lineMax, state.line = outer, min(last + 1, end)
    return True


def _comment(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """The rule for an HTML comment, which Docusaurus allows in MDX."""
    if not _line(state, first).startswith("<!--"):
        return False
    if not silent:
        state.line = next((line + 1 for line in range(first, end) if "-->" in _line(state, line)), end)
    return True


def _at_own_indent(rule: _Rule) -> _Rule:
    """Wrap a rule for text, so that another block can interrupt it however far both are indented."""

    def indented(state: StateBlock, first: int, end: int, silent: bool) -> bool:
        outer, state.blkIndent = state.blkIndent, state.sCount[first]
        matched = rule(state, first, end, silent)
        state.blkIndent = outer
        return matched

    return indented
