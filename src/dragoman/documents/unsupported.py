"""Structured formats that have no reader here. Taken for prose, their keys and code would be translated."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

from pygments.lexers import get_all_lexers

from dragoman.documents.document import language_in

# What Pygments, whose table has programming, markup and configuration languages, does not know.
_EXTENSIONS = {
    "a property list or an Xcode project's settings": "plist pbxproj xcconfig",
    "TypeScript": "ts mts cts",
    "a file of interface strings": "rc lang lng restext isl nls",
    "a file of subtitles or lyrics": "sbv sub smi sami lrc scc mcc stl mpl2 jss",
    "a marked-up document": "adoc asciidoc textile wiki mediawiki creole pod rdoc texi texinfo sty lyx "
    "qmd rmd rnw fountain ronn puml mmd eml mht",
    "a notebook": "ipynb",
    "a configuration file": "conf cnf config env lock tfvars webmanifest gyp gypi ninja bashrc profile rules",
    "a data file": "geojson topojson har ics vcf mbox ris ged m3u m3u8 cue pem crt map arff aff dic",
    "a template or source code": "astro svelte cshtml razor erb ejs njk mustache jinja jinja2 j2 gd "
    "asp mako m4 y g4 lark glsl tcc f95 rbs dfm tmac",
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
# XML is told by its root element, and the others are prose.
_NOT_BY_NAME = ("XML", "Text only", "Todotxt")
_COPY = re.compile(r"(?i)(?:\.(?:bak|old|orig|dist|example|sample|template|in)|~)\Z")
_CODE_SIGN = re.compile(r"(?m)[{};][ \t\r]*$|\w ?:?= ?[^\s=]|^\.[A-Z]{2} |^\([a-z]+-?[a-z]* ['(]")

# JSON that is another format. Its strings are code.
_JSON = {
    "a notebook": r'"cells"\s*:\s*\[\s*\{[^\[]{0,2000}"cell_type"\s*:|"nbformat"\s*:\s*\d',
}
# One of these is enough.
_SIGNATURES = {
    "a script": r"\A(?:#! ?/|#compdef |<\?php\s|<%|(?i:@echo off))",
    "source code": r'^#(?:ifndef \w++\n#define |pragma \w|include [<"].*+\n#include )|^<!ENTITY ',
    "AsciiDoc": r"\A= \S.*+\n(?:.++\n){0,2}:[\w-]++:|^\[(?:source,.*|NOTE|TIP|WARNING)\]\n(?:----|====)$",
    "an Org document": r"^#\+(?i:title:|begin_src)",
    "a manual page": r"^\.(?:TH \S++ \"?\d|Dd )",
    "a patch": r"\A(?:.*+\n){0,4}--- .*+\n\+\+\+ .*+\n@@ ",
    "a calendar, a card or a key": r"\A(?:BEGIN:V[A-Z]+$|-----BEGIN (?!PGP SIGNED))",
    "a file of subtitles or lyrics": r"\A(?:\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+$|\{\d+\}\{\d*\}"
    r"|\[\d+\]\[\d+\]\S"
    r"|Scenarist_SCC|\[INFORMATION\]|(?:\[[a-z]++:.*+\s*+)*+\[\d\d:\d\d\.\d\d\d?\])",
}
# These must make up most of a text, since prose may quote a few of them.
_STATEMENT = re.compile(
    r"""
      \s*+ (?: (?:export\ |const\ |let\ |var\ )? [-.$]?[A-Za-z_][\w.\[\]-]*+ \s*+ [:+?]?= (?!=) .*
    | \[\[?[\w."\ :-]++\]\]? | \*?\[\w++\]\ .*\{.*                              # a section, a Fluent variant
    | .*[{\[(] | [\])}]++[,;]? | .*[\])}"']; | [\w-]++:[^;]++; | [^{]*+\{[^:;]*+[:;].*\} | end
    | "[^"]*+"\s*+(?:,|:.*|=>.*) | [\w.$]++\(.*\)[,:]?
    | (?:import|package|using|require)\ \S++(?:\ (?:as|from)\ \S++)?
    | from\ [\w.]++\ import\ .* | \#(?:include|define)\ .*
    | (?:def|class|if|elif|else|for|while|with|try|except)\b.*: | (?<=\s)return\b.*
    | (?:SELECT|INSERT\ INTO|CREATE\ TABLE|FROM|WHERE|RUN|COPY|CMD|WORKDIR)\ .*[a-z].*
    | fi | done | esac | else | .*;\ ?(?:then|do) | .*;; | \([\w-]++\ .*\)\)      # the shell, Lisp
    | (?:-\ )?[a-z_][\w.-]*+:(?:\ .*)? )                                        # YAML
    """,
    re.VERBOSE,
)
# A word of code, which an address is not.
_SYNTAX = re.compile(r"(?!.*(?:://|@))(?:.*[{}=$\\]|.*\w[_(]\w|.*/.*/|.*::)")
_FEWEST_WORDS = 30
_COMMENT = re.compile(r"\s*+(?:#(?!include|define)|//|;|--|$)")
_BLOCK_COMMENT = re.compile(r"(?ms)^[ \t]*+/\*.*?(?:\*/|\Z)")
_FENCED = re.compile(r"(?ms)^```.*?(?:^```|\Z)")


def by_name(name: str, beginning: str) -> str | None:
    """What a file's name says that it is, if that has no reader."""
    path = PurePath(_COPY.sub("", PurePath(name).name))
    extension = path.suffix.lower().removeprefix(".")
    if kind := _KINDS.get(extension):
        return kind
    # README.pl is more likely Polish than Perl, and chapter.1 no manual page.
    is_ambiguous = extension.isdigit() or (len(extension) == 2 and language_in(extension))
    if is_ambiguous and 10 * len(_CODE_SIGN.findall(beginning)) <= beginning.count("\n"):
        return None
    spellings = (path.name, path.stem + path.suffix.lower())
    for kind, _, patterns, _ in get_all_lexers(plugins=False):
        if kind not in _NOT_BY_NAME and any(fnmatchcase(it, each) for each in patterns for it in spellings):
            return f"a {path.suffix} file" if extension else f"a file for {kind}"
    return None


def kind_of_json(beginning: str) -> str | None:
    return next((kind for kind, signature in _JSON.items() if re.search(signature, beginning)), None)


def by_content(beginning: str) -> str | None:
    """What a text is beyond doubt, if that has no reader or is only read by its extension."""
    text = _FENCED.sub("", re.sub(r"\r\n?", "\n", beginning)).lstrip()
    for kind, signature in _SIGNATURES.items():
        if re.search(signature, text, re.MULTILINE):
            return kind
    lines = [
        line.rstrip()[:500] for line in _BLOCK_COMMENT.sub("", text).split("\n") if not _COMMENT.match(line)
    ]
    statements = sum(1 for line in lines if _STATEMENT.fullmatch(line))
    words = [word for line in lines for word in line.split() if any(map(str.isalpha, word))]
    is_dense = (
        len(words) >= _FEWEST_WORDS and sum(1 for word in words if _SYNTAX.match(word)) > len(words) / 2
    )
    return "code or settings" if is_dense or statements > max(1, len(lines) / 2) else None
