"""What LaTeX's macros and environments take, and what a file says about its own.

A signature has a letter for each argument: `o` if it is optional, `m` if not, and a capital if it is prose.
`p` is an optional one in parentheses.
"""

import re
from typing import Literal, NamedTuple


class Macro(NamedTuple):
    """A `block` ends a sentence. A `word` is part of one, and a `point` or a `note` takes no room in it.

    A `style` lies around its last argument, and a `switch` holds to the end of its group.
    """

    kind: Literal["block", "word", "point", "note", "style", "switch"]
    signature: str = ""


def _by_name(table: dict[Macro, str]) -> dict[str, Macro]:
    return {name: macro for macro, names in table.items() for name in names.split()}


# These are also translated in a preamble.
FRONT_MATTER = _by_name(
    {
        Macro("block", "OM"): "title subtitle shorttitle keywords abstract dedication subject",
        Macro("block", "moMo"): "newtheorem",
        Macro("block", "oM"): "AtBeginSection AtBeginSubsection AtBeginPart",
    }
)
_MACROS = FRONT_MATTER | _by_name(
    {
        Macro("block", "OM"): "part chapter section subsection subsubsection paragraph subparagraph addchap "
        "addsec minisec caption subcaption frametitle framesubtitle tablecaption",
        Macro("block", "M"): "opening closing ps encl markright chaptermark sectionmark intertext only "
        "authornote titlenote IEEEtitleabstractindextext",
        Macro("block", "MM"): "markboth alt",
        Macro("block", "MMM"): "temporal",
        Macro("block", "mM"): "adjustbox",
        Macro("block", "omoM"): "scalebox rotatebox",
        Macro("block", "Mm"): "epigraph",
        Macro("block", "O"): "item",
        Macro("block", "mOM"): "captionof",
        Macro("block", "mmM"): "multicolumn addcontentsline resizebox",
        Macro("block", "omomoM"): "multirow",
        Macro("block", "ooomM"): "parbox",
        Macro("block", "oM"): "footnotetext makecell thead shortstack centerline frame Description",
        Macro("block", "OOM"): "subfloat subfigure",
        Macro("block", "OMooM"): "subcaptionbox",
        Macro("block", "opm"): "cmidrule",
        Macro("block", "o"): "\\ tabularnewline toprule midrule bottomrule addlinespace pagebreak linebreak "
        "printbibliography pause tableofcontents",
        Macro("block", "om"): "author date address institute affiliation email bibitem documentclass "
        "usepackage input include bibliography bibliographystyle vspace cline column rowcolor cellcolor "
        "includegraphics lstinputlisting pagestyle thispagestyle selectlanguage noalign",
        Macro("block", "mm"): "setlength addtolength setcounter addtocounter",
        Macro(
            "block", "moom"
        ): "newcommand renewcommand providecommand DeclareRobustCommand DeclareMathOperator",
        Macro("block", "moomm"): "newenvironment renewenvironment",
        Macro("block", "mmm"): "NewDocumentCommand RenewDocumentCommand",
        Macro("block"): "par newline noindent indent maketitle titlepage listoffigures listoftables "
        "newpage clearpage cleardoublepage appendix frontmatter mainmatter backmatter hline endhead "
        "endfirsthead endfoot endlastfoot smallskip medskip bigskip vfill hfill dotfill hrulefill and "
        "sep qedhere onslide else fi or begingroup endgroup bgroup egroup cr kill qquad quad relax > = + <",
        Macro("word", "oom"): "cite citep citet citealp citeauthor citeyear parencite textcite autocite",
        Macro(
            "word", "m"
        ): "ref eqref pageref autoref cref Cref nameref vref texttt textsf ensuremath hspace",
        Macro("word", "omm"): "foreignlanguage",
        Macro("word", "Mm"): "texorpdfstring",
        Macro("point", "om"): "label index glossary nocite",
        Macro("point", "omM"): "nomenclature",
        Macro("point"): "nobreak allowbreak ignorespaces",
        Macro("note", "oM"): "footnote endnote thanks sidenote marginpar note",
        Macro("note", "oom"): "footcite",
        Macro("note", "o"): "footnotemark",
        Macro(
            "style", "m"
        ): "emph textbf textit textsl textsc textrm textup textmd textnormal underline uline "
        "sout hl mbox fbox text enquote alert structure textsuperscript textsubscript MakeUppercase "
        "textquote uncover visible invisible",
        Macro("style", "omm"): "textcolor colorbox",
        Macro("style", "mm"): "href hyperlink hypertarget",
        Macro("style", "om"): "hyperref",
        Macro("style", "oom"): "makebox framebox",
        Macro("switch"): "em bf it sl sc rm sf bfseries itshape slshape scshape rmfamily sffamily upshape "
        "mdseries normalfont tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge "
        "centering raggedright raggedleft selectfont",
        Macro("switch", "om"): "color usekomafont usebeamerfont usebeamercolor",
        Macro("switch", "mm"): "fontsize",
    }
)
_ENVIRONMENTS = {
    name: signature
    for signature, names in {
        "": "document abstract quote quotation verse center flushleft flushright titlepage appendices "
        "acknowledgments acknowledgements sloppypar landscape small footnotesize subequations tabbing "
        "keyword keywords IEEEkeywords onlyenv uncoverenv visibleenv actionenv",
        "o": "itemize enumerate description figure table sidewaystable threeparttable tablenotes columns",
        "O": "theorem lemma proposition corollary definition remark example exercise proof "
        "thm lem prop cor coro defn rem rmk conjecture claim fact assumption problem solution IEEEproof",
        "om": "tabular longtable subfigure subtable column multicols letter spacing",
        "mom": "tabular* tabularx tabulary",
        "mm": "list overlayarea",
        "mop": "textblock",
        "ooom": "minipage",
        "omom": "wrapfigure wraptable",
        "M": "block alertblock exampleblock",
        "ooMM": "frame",
    }.items()
    for name in names.split()
}
_NO_PROSE = re.compile(
    r"(?:equation|align(?:at|ed)?|flalign|gather|multline|eqnarray|(?:display|d)?math|array|split|cases"
    r"|[pbvBV]?matrix|IEEEeqnarray|\w*picture|tikzcd|circuitikz|axis|forest|algorithmic|thebibliography"
    r"|otherlanguage)\*?"
)
_VERBATIM = re.compile(
    r"(?i).*(?:verbatim|lst|minted|code).*"
    r"|(?:alltt|comment|filecontents|console|shell|asy|sage\w+|S\w+put)\*?"
)
_DEFINED = r"\\(?:(?:re)?newcommand\*?\s*+\{?|def\s*+)\\([A-Za-z]++)\}?\s*+"
_MATH_ALIAS = re.compile(rf"{_DEFINED}\{{\s*+\\(?:(begin|end)\s*+\{{([\w*]++)\}}|([\[\]]))\s*+\}}")
_WRAPPER = re.compile(rf"{_DEFINED}(?:\[1\]|#1)\s*+\{{((?:\\[a-zA-Z]++|\{{[a-z]++\}}|[{{ ]){{1,12}})#1\}}++")
_VERBATIM_DEFINED = re.compile(
    r"\\(?:lstnewenvironment|(?:Define|Custom)VerbatimEnvironment|newtcblisting|excludecomment)\{(\w++)\}"
    r"|\\newenvironment\{(\w++)\}[^\n]{0,200}?\\(?:verbatim|VerbatimEnvironment)"
)
_SHORT_VERB = re.compile(
    r"\\(?:MakeShortVerb|DefineShortVerb|lstMakeShortInline)\*?(?:\[[^\[\]]*+\])?\{?\\?(\W)"
)
# What papers commonly call the two ends of a formula. A chapter does not have the definitions.
_USUAL_ALIASES = {"be": "ee", "beq": "eeq", "bea": "eea", "ba": "ea", "beqa": "eeqa", "beqn": "eeqn"}


class Definitions:
    """The macros and environments of one file."""

    def __init__(self, text: str) -> None:
        self.macros = dict(_MACROS)
        for name, body in _WRAPPER.findall(text):
            inner = (_MACROS.get(each, Macro("word")).kind for each in re.findall(r"\\(\w+)", body))
            if all(kind in ("style", "switch") for kind in inner) and not re.search("href|hyper", body):
                self.macros[name] = Macro("style", "m")
        self._theorems = set(re.findall(r"\\newtheorem\*?\s*+\{(\w++)\}", text))
        self._verbatim = {name for names in _VERBATIM_DEFINED.findall(text) for name in names}
        self.short_verbs = "".join(set(_SHORT_VERB.findall(text)) - set("{}\\ \r\n"))
        if re.search(r"\\documentclass[^{}]{0,200}\{(?:ltxdoc|ltxguide|l3doc)\}", text):
            self.short_verbs += "|"
        aliases = [each for each in _MATH_ALIAS.findall(text) if each[3] or _NO_PROSE.fullmatch(each[2])]
        ends = {inner: name for name, side, inner, sign in aliases if side == "end" or sign == "]"}
        # For each macro that opens what has no prose, the one that closes it.
        self.closers = {"(": ")", "[": "]", "makeatletter": "makeatother", "ExplSyntaxOn": "ExplSyntaxOff"}
        self.closers |= {"iffalse": "fi", **_USUAL_ALIASES}
        self.closers |= {name: ends[inner] for name, _, inner, _ in aliases if ends.get(inner, name) != name}

    def is_verbatim(self, environment: str) -> bool:
        return environment in self._verbatim or _VERBATIM.fullmatch(environment) is not None

    def has_no_prose(self, environment: str) -> bool:
        return _NO_PROSE.fullmatch(environment) is not None

    def signature(self, environment: str) -> str | None:
        """That of an environment which is known to hold prose."""
        if environment in self._theorems:
            return "O"
        return _ENVIRONMENTS.get(environment, _ENVIRONMENTS.get(environment.removesuffix("*")))
