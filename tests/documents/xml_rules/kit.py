import random

from tests.documents import kit


def hostile(seed):
    """An engine that shuffles the words, and adds pieces of syntax."""

    def engine(sentence):
        chance, words = random.Random(f"{seed}{sentence}"), sentence.split()
        words += chance.sample(
            ["<b>", "</para>", "&", "&x;", "]]>", '"', "'", "<!--", "[X1X]", "\0", "\n"], 2
        )
        chance.shuffle(words)
        return " ".join(words)

    return engine


def rules(*each, attributes=""):
    namespace = 'xmlns:its="http://www.w3.org/2005/11/its"'
    return f'<its:rules {namespace} version="2.0" {attributes}>{"".join(each)}</its:rules>'


def translate(selector, value):
    return f'<its:translateRule selector="{selector}" translate="{value}"/>'


def warnings(walk, content, **options):
    list(walk(document := kit.document(content, **options)))
    return [each.message for each in document.warnings]
