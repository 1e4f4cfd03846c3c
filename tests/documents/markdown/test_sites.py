import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.documents import formats
from dragoman.documents.markdown.blocks import walk
from tests.documents.kit import HOSTILE, backwards, rewritten, texts
from tests.documents.markdown.kit import check, source_of

MKDOCS = [
    '!!! warning "«Hot water»"\n\n    «It is very hot.»\n\n!!! note\n    «The shop opens on Monday.»\n',
    '???+ tip inline end "«Use» `it`"\n\t«Open.»\n\n\t!!! note ""\n\t\t«Nested.»\n\n\t\t\treal code\n',
    '=== "«First tab»"\n\n    «The door is open.»\n\n===+ ":material-apple: «Second»"\n\n    «It is shut.»\n',
    '- «Item»\n\n    === "Go"\n\n        ```go\n        go\n        ```\n\n    === "«Or»"\n        «So»\n',
    "/// details | «Open me»\n    type: warning\n\n«Body»\n///\n\n/// html | div.result\n«Text»\n///\n",
    "/// fancylists | type=a\n\n///\n",
    '--8<-- "notes/the end.md"\n\n--8<--\nfirst.md\nsecond.md\n--8<--\n\n;--8<-- "a.md"\n\n{! more.md !}\n',
    "::: garden.beds\n    options:\n      show_source: false\n\n::: garden.paths\n",
    "*[HTML]: «Hyper text»\n",
    "«One term»\n«Another»\n:   «Its meaning.»\n\n    «More of it.»\n",
    "a. «First»\nb. «Second»\n    i. «Inner»\n    ii. «Next»\n",
    '[«Join now»](#){ .md-button title="«Press it»" } «or» ![«a bed»](a.png){ width="300" }\n{ .annotate }\n',
    "«No» :x: «or text»~a\\ b~\n",
    "«Press» ++ctrl+del++ «for» ==«marked»== H~2~O :material-clock:{ .lg }\n",
    '<div class="grid cards" markdown>\n- «Set» **«up»**\n</div>\n',
    '<figure markdown="span">\n    ![«A bed»](a.png)\n    <figcaption>«Herbs»</figcaption>\n</figure>\n',
    "<details>\n<summary>«Open»</summary>\n\n«Hidden.»\n\n</details>\n",
    '``` py title="sort_it.py"\na\n```\n\n``` title="«The result»"\nb\n```\n\n``` title="Makefile"\n```\n',
    "«See» [`garden.Bed`][] «and» [«this»][garden.Path].\n",
    "> [!warning | inline] «Mind»\n> «The step.»\n",
]
DOCUSAURUS = [
    ":::caution «Read this first»\n«The door is heavy.»\n:::\n\n:::tip\n\n«Use both hands.»\n\n:::\n",
    "::::info[«A» **«bold»** «title»]{.wide}\n«Outer.»\n:::danger\n«Inner.»\n:::\n::::\n",
    "import Tabs from '@theme/Tabs';\nimport {\n  Bed,\n} from './bed';\n\n«import the data first»\n",
    "export const Big = ({children}) => (\n  <b>\n\n    {children}\n  </b>\n);\n\n«Text»\n",
    """<Tabs groupId="fruit" values={[{label: '«An apple»', value: 'apple'}]}>
  <TabItem value="apple" label="«Red apple»" default>
    «It is sweet.»
  </TabItem>
  <TabItem value="lime">«It is sour.»</TabItem>
</Tabs>
""",
    '«Use» <Big color="dark green">«this»</Big> «and» <Icon name="cog wheel" />.\n',
    "<CodeBlock>{`let it;\n\ngo on`}</CodeBlock>\n\n{/* not\n\nseen */}\n",
    '<Snippet text="npm install garden" />\n\n<Card text="«Plant it»" title={<b>«Spring»</b>} />\n',
    "```mdx-code-block\n<Tabs>\n«Text»\n</Tabs>\n```\n",
]
MDX = [
    "«Hello» {props.name}, «it is» {1 + one}.\n",
    "<div>\n        «Indented far.»\n</div>\n\n<!-- not\n\nseen -->\n",
    "{beds.map((bed) => (\n  <li key={bed}>«A bed»</li>\n))}\n",
    "<table>\n  <tr><th>«One head»</th><td>«one cell»</td></tr>\n</table>\n",
    '<meta name="robots" content="no index" />\n<meta name="description" content="«A page»" />\n',
    "<img src={require('./a bed.png').default} alt=\"«A bed»\" />\n",
]
HUGO = [
    '{{< figure src="a.png" title="«A bed»"\n    caption=`«In May»` class="big wide" >}}\n',
    '{{% notice warning "«Watch out»" %}}\n«Be careful.»\n{{% /notice %}}\n',
    '{{< alert color="warning" >}}«One»{{< /alert >}}\n{{< alert >}}«Two»{{< /alert >}}\n',
    '{{< highlight go "linenos=table" >}}\nfunc main() {\n\n# a comment\n}\n{{< /highlight >}}\n',
    '{{< code-toggle file="config" >}}\nparams:\n  author: me\n{{< /code >}}\n\n«Text»\n',
    '{{< tab "«First»" >}}\n«Text»\n{{< /tab >}}\n',
    '{{< tab name="«Next»" codelang="sh" >}}\nls it\n{{< /tab >}}\n',
    '«See» [«the guide»]({{< ref "the guide.md#start" >}}) «for» {{< param "the name" >}}.\n',
    '«Write» {{</* figure title="As shown" */>}}.\n',
    "||«Size»\n:--|:--|:--\n«Bed»|«large»\n",
]
JEKYLL = [
    "{% highlight python %}\nfor book in shelf:\n    print(book)\n{% endhighlight %}\n",
    "«Before»\n{%- highlight ruby -%}\nputs it\n\n# a comment\n{%- endhighlight -%}\n«after»\n",
    "> {% highlight sh %}\n> make all\n> {% endhighlight %}\n",
    "«Run» {% highlight sh %}make{% endhighlight %}\n",
    "{% comment %}\nNot seen.\n\nAt all.\n{% endcomment %}\n\n{::comment}\nNor this.\n{:/}\n",
    '{% assign mood = "very good" %}\n{% include note.html content="«Mind the gap.»" type="big warning" %}\n',
    "{% if page.new %}\n«For some.»\n{% else %}\n«For others.»\n{% endif %}\n",
    '«It is» {% if open %}«open»{% else %}«shut»{% endif %} «since» {{ page.date | date: "%B %d" }}.\n',
    '[«A post»]({% post_url 2020-01-01-beds %}#top) [«a file»]({{ site.url }}/a b/){:target="_blank"}\n',
    '{: .note }\n«A note.»\n\n«A warning.»\n{: .warning title="«Take care»"}\n',
    "| «one» | `a|b` |\n| «two» | {{ a | upcase }} «more» |\n",
    '<div>\n<p>«Read» <a href="{{ "/docs/" | relative_url }}">«the guide»</a></p>\n</div>\n',
    "<table>\n\n\t<tr><td>«One»</td></tr>\n\n\t<tr>\n\t\t<td>«Two»\n</table>\n\n\t<p>code</p>\n",
    "{% tabs beds %}\n{% tab beds «First tab» %}\n«Body»\n{% endtab %}\n{% endtabs %}\n",
]


@pytest.mark.parametrize("example", MKDOCS + DOCUSAURUS + HUGO + JEKYLL)
def test_what_readers_see_is_translated_and_nothing_else(example):
    check(example)


@pytest.mark.parametrize("example", DOCUSAURUS + MDX)
def test_mdx(example):
    check(example, "page.mdx")


@pytest.mark.parametrize("example", MDX)
def test_an_import_shows_that_a_page_is_mdx(example):
    check(f"import Bed from './bed';\n\n{example}")


def test_mdx_is_a_known_extension():
    assert formats.named("mdx") is formats.named("md")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("|a|\n|-|\n|<ul><li>One</li><li>two</li></ul>|", ["a", "One", "two"]),
        ("<Note>One</Note>\n<Note>two</Note>", ["One", "two"]),
        ("Use `<p>` or [a <p>card</p>](/u) here", ["Use <p> or a card here"]),
        ("It follows plan\nb. Then it ends", ["It follows plan b. Then it ends"]),
        ("Ask the\n{{< team >}}\nabout it", ["Ask the {{< team >}} about it"]),
    ],
)
def test_where_units_end(source, expected):
    assert [" ".join(text.split()) for text in texts(walk, source)] == expected


def test_a_shortcode_moves_with_its_words():
    source = "Take {{< b >}}this{{< /b >}} home now"
    assert rewritten(walk, source, backwards) == "now home {{< b >}}this{{< /b >}} Take"


@pytest.mark.parametrize(
    ("source", "said", "expected"),
    [
        ('<Card title="Text" />', 'Ein "Beet" {x}', '<Card title="Ein “Beet” x" />'),
        ("{% include a title='Text' %}", "l'eau %}", "{% include a title='l’eau %' %}"),
        ("Text", "!!! a", "\\!!! a"),
        ("Text", "=== a", "&#61;== a"),
        ("Text", "a {{ b", "a &#123;{ b"),
        ("Text \\{", "{a}", "\\{a}"),
    ],
)
def test_an_answer_is_no_sites_syntax(source, said, expected):
    assert rewritten(walk, source, lambda _: said) == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(MKDOCS + DOCUSAURUS + HUGO + JEKYLL), HOSTILE)
def test_no_answer_changes_what_is_not_seen(example, engine):
    written = rewritten(walk, source_of(example), engine)
    unseen = Counter(re.findall(r"[\w-]{2,}|\n\n", re.sub("«[^»]*»", "«", example)))
    assert all(written.count(part) >= count for part, count in unseen.items())
