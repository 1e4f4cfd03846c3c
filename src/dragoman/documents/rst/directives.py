"""What is prose in the directives of docutils, of Sphinx and of its commonest extensions."""

from typing import Literal, NamedTuple


class DirectiveKind(NamedTuple):
    """`argument` is what follows the name. With "body", the body may begin there."""

    argument: Literal["code", "title", "body", "version"]
    body: Literal["code", "blocks", "toctree", "glossary", "csv", "unknown"]


# The options that readers see, and whether markup works in each.
PROSE_OPTIONS = {"alt": False, "caption": True, "subtitle": True, "synopsis": False, "description": False}

_NAMES = {
    DirectiveKind("body", "blocks"): "attention caution danger error hint important note tip warning seealso "
    "todo epigraph highlights pull-quote compound header footer acks hlist tabs tab-set",
    DirectiveKind("title", "blocks"): "admonition topic sidebar rubric contents table list-table centered "
    "card grid-item-card dropdown tab tab-item collapse flat-table",
    DirectiveKind("version", "blocks"): "versionadded versionchanged versionremoved deprecated "
    "version-added version-changed version-removed version-deprecated",
    DirectiveKind("code", "blocks"): "figure container class rst-class cssclass only ifconfig grid grid-item "
    "div group-tab card-carousel deprecated-removed function method classmethod staticmethod attribute "
    "property data exception decorator decoratormethod module type describe object option cmdoption envvar "
    "confval event automodule autoclass autoexception autofunction automethod autoattribute autodata",
    DirectiveKind("code", "toctree"): "toctree",
    DirectiveKind("code", "glossary"): "glossary",
    DirectiveKind("title", "csv"): "csv-table",
    DirectiveKind("code", "code"): "code code-block sourcecode literalinclude parsed-literal highlight math "
    "raw include image index meta role default-role doctest testcode testoutput testsetup testcleanup "
    "graph digraph mermaid uml plot ipython productionlist autosummary code-tab unicode date tabularcolumns "
    "graphviz currentmodule program sectionauthor moduleauthor codeauthor",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_DOMAINS = ("py", "c", "cpp", "js", "rst", "std", "http")


def kind_of(name: str) -> DirectiveKind:
    if name.partition(":")[0] in _DOMAINS and ":" in name:
        return DirectiveKind("code", "blocks")
    return _KINDS.get(name.lower(), DirectiveKind("code", "unknown"))
