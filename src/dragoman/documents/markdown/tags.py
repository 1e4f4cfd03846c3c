"""The tags that site generators add to Markdown: Liquid, Jinja, Hugo's shortcodes, JSX and attribute lists.

The patterns are verbose ones, for other modules to combine. Each stops looking for its end where the next of
its kind begins, so tags that are left open cost linear time.
"""

import re
from functools import reduce

# Braces that pair up, to a depth of eight.
BRACES = reduce(lambda inner, _: rf"\{{(?:[^{{}}]++|{inner})*+\}}", range(7), r"\{[^{}]*+\}")

_IN_STATEMENT = r"(?:(?!\{%|%\})[\s\S])*+"
_IN_OUTPUT = r"(?:(?!\{\{|\}\})[\s\S])*+"
STATEMENT = rf"\{{%{_IN_STATEMENT}%\}}"
SHORTCODE = rf"\{{\{{(?=[<%]){_IN_OUTPUT}\}}\}}"
TEMPLATE = rf"(?:\{{\{{{_IN_OUTPUT}\}}\}}\}}?|{STATEMENT})"

_QUOTED = r"""(?:"[^"]*+"|'[^']*+')"""
ATTRIBUTE_LIST = rf"""(?:\{{[#.:][^{{}}\n]++\}}
    | \{{(?=[^{{}}]*[#.=])
      (?:[ ]*+(?:[#.][\w:.-]++|[\w-]++=(?:{_QUOTED}|[^\s{{}}]++)|(?<=[ ])[\w-]++))++[ ]*+\}})"""
MDX_COMMENT = r"\{\s*+/\*(?:(?!/\*|\*/)[\s\S])*+\*/\s*+\}"

_PROPERTY = rf"""[\w:@#.-]++(?:\s*+=\s*+(?:{_QUOTED}|{BRACES}|[^\s"'=<>`{{}}]++))?|{BRACES}"""
ELEMENT = rf"</?(?:[A-Za-z][\w.-]*+(?:\s++(?:{_PROPERTY})){{0,60}}+\s*+/?)?>"

# Pairs of tags around code, or around something else that is no prose.
_CODE_STATEMENTS = "highlight|comment|codeblock|code|katex|math|mermaid|plantuml|graphviz|schema"
_CODE_SHORTCODES = (
    r"highlight|comment|code|codeblock|code-block|code-toggle|codetab|command|console|terminal|prism|katex"
    r"|math|mermaid|goat|plantuml|graphviz|chart|echarts|output"
)
_CODE_ELEMENTS = "pre|code|script|style|svg|math|CodeBlock|Code|SyntaxHighlighter|Mermaid"
CODE = rf"""(?:
      \{{%-?\s*+(?P<statement>{_CODE_STATEMENTS})\b{_IN_STATEMENT}%\}}
        (?:(?!\{{%-?\s*+(?:end)?(?P=statement)\b)[\s\S])*+ \{{%-?\s*+end\w++\s*+-?%\}}
    | \{{\{{[<%]\s*+
        (?=(?:{_CODE_SHORTCODES})[\s>%]
          |(?:tab|card)\s(?:(?!\{{\{{|\}}\}})[\s\S])*?\b(?:lang=|codelang=|code="?true))
        (?P<shortcode>[\w-]++)(?:(?!\{{\{{|\}}\}}|\btext="?true)[\s\S])*+(?<!/[>%])\}}\}}
        (?:(?!\{{\{{[<%]\s*+/?\s*+(?:(?P=shortcode)|code)[\s>%])[\s\S])*+ \{{\{{[<%]\s*+/{_IN_OUTPUT}\}}\}}
    | \{{\{{<\s*+tabpane\s
        (?:(?!tabpane\s*+>|\{{<\s*+tabpane|\{{\{{%|\btext="?true)[\s\S])*+ tabpane\s*+>\}}\}}
    | \{{\{{[<%]\s*+[\w-]++\.inline\b{_IN_OUTPUT}(?<!/[>%])\}}\}}
        (?:(?!\.inline\b)[\s\S])*+ \.inline\s*+[>%]\}}\}}
    | \{{::(?:comment|nomarkdown)[^{{}}]*+(?<!/)\}} (?:(?!\{{:[:/])[\s\S])*+ \{{:/\w*+\}}
    | {MDX_COMMENT}
)"""
CODE_ELEMENT = rf"""<(?P<element>{_CODE_ELEMENTS})(?=[\s>])
    (?:(?!</?(?P=element)[\s>])[\s\S])*+ </(?P=element)>"""

_NAMED = re.compile(r"<(/?)([A-Za-z][\w.-]*+)|\{\{[<%]\s*+(/?)\s*+([\w/.-]++)")


def name_of(tag: str) -> tuple[str, bool] | None:
    """An element's or a shortcode's name, and whether this is its end tag. None if it can have no partner."""
    if not (found := _NAMED.match(tag)) or re.search(r"/\s*[>%](?:\}\})?$", tag[-6:]):
        return None
    return (found[2] or found[4]).lower(), bool(found[1] or found[3])
