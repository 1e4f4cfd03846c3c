import codecs
import json

import pytest

from dragoman import GraphError
from tests.support.paths import EXAMPLES
from tests.support.speech import HELLO

FIGURE = (EXAMPLES / "figure8.xml").read_text()
UPPER = '[nodes.up]\ncommand = ["sed", "-u", "s/.*/\\\\U&/"]\n'
LINE = '[nodes.a]\nservice = "echo"\n[nodes.b]\nservice = "echo"\nafter = "a"\n'


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (FIGURE.replace("MachineTranslation", "MachineTranslaton"), 4, "did you mean MachineTranslation?"),
        (FIGURE.replace('returnContent="true"', 'returnContents="true"'), 5, "did you mean returnContent?"),
        (FIGURE.replace('returnContent="true"', 'returnContent="ture"'), 5, "did you mean true?"),
        (FIGURE.replace("<content", "<contnet"), 2, "did you mean content?"),
        (FIGURE.replace("MachineTranslation", "Moses"), 4, "define it as [services.Moses]"),
        (FIGURE.replace("SpeechRecognition", "TextToSpeech"), 4, "gives audio; put a recognizer between"),
        (FIGURE.replace('"false" returnMetadata="true"/>', '"false">', 1), 4, "end the <service> before it"),
        (FIGURE.replace('"', "”"), 2, "straight quotation marks"),
        ("\n\n" + FIGURE.replace("</advocate>", ""), 9, "not well-formed"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "file:///etc/passwd">]>\n' + FIGURE, 1, "entities are not expanded"),
        (FIGURE.replace("/dev/audio-in", "&x;"), 2, "undefined entity"),
        ("<advocate/>", None, "there is no service"),
        ("", None, "there is no node"),
        ("[nodes.a\n", None, "not valid TOML"),
        (LINE.replace("nodes.b", "node.b"), 3, "did you mean nodes?"),
        (LINE.replace("after", "aftr"), 5, "did you mean after?"),
        (LINE.replace('= "a"', '= "A"'), 3, "did you mean a?"),
        (LINE.replace('"echo"\n[', '"echo"\nafter = "b"\n['), 1, "cycle: a -> b -> a; remove"),
        (LINE.replace('= "a"', '= "input"'), 3, "leave after out"),
        ("[nodes.recognizer]\n[nodes.translator]", 2, "name the node that it reads in its after"),
        ("[nodes.consensus]", 1, "name its members in after"),
        (LINE.replace("\n[", '\nrouter = { by = "langauge", to = {} }\n['), 1, "did you mean language?"),
        ('[nodes.a]\ncommand = ["cat", "{ouput}"]', 1, "did you mean output?"),
        ('[nodes.a]\ncommand = ["cat", "|", "cat"]', 1, "no shell is used"),
        (LINE + "secnds = 1", 3, "did you mean seconds?"),
        (LINE + 'model = "tiny"', 3, "takes model"),
        (LINE + 'target = "Germn"', 3, "German"),
        (LINE + 'deadline = "soon"', 6, "nodes.b.deadline"),
        (LINE + "deadline = 1", 3, "only a join waits"),
        (LINE + 'router = { by = "language", to = {} }', 3, "no node reads it"),
        (
            '[nodes.c]\nservice = "echo"\nrouter = { by = "x", to = { y = "d" } }',
            1,
            "does not read this node",
        ),
        (
            LINE + '[nodes.c]\nservice = "vote"\nafter = ["a", "b"]\nweights = { aa = 2 }',
            6,
            "did you mean a?",
        ),
        ("\n[nodes.translater]", 2, "did you mean translator?"),
        ('[nodes.a]\ncommand = ["apertum"]', 1, "did you mean apertium?"),
        ('[nodes.a]\ncommand = "sed -u s/a/b/"', 1, "no shell is used"),
        ('[nodes.a]\ncommand = ["./graph"]', 1, "chmod +x"),
        (LINE + '[services.s]\ncommand = ["zzzzzz"]', 6, "install it"),
        (LINE + '[services.s]\ncomand = ["cat"]', 7, "did you mean command?"),
        ('[nodes.a]\ncommand = ["cat"]\nrole = "voice"\nprotocol = "lines"', 1, "carries only text"),
        ('[nodes.a]\npython = "nowhere:thing"', 1, "cannot import"),
        ('[nodes.a]\nservice = "chat"', 1, "needs a url"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_mistake_is_refused_with_its_file_its_place_and_a_remedy(dragoman, tmp_path, text, line, words):
    (tmp_path / "graph").write_text(text)
    with pytest.raises(GraphError) as refusal:
        dragoman.run(tmp_path / "graph", ["x"], target="de")
    assert str(refusal.value).startswith(f"{tmp_path / 'graph'}{f', line {line}:' if line else ''}")
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace('"true"', '"TRUE"').replace('"false"', '"False"').encode(),
    ],
)
@pytest.mark.parametrize("form", ["xml", "toml"])
def test_a_descriptor_works_as_people_save_it(dragoman, tmp_path, saved, form):
    xml = """<?xml version="1.0" encoding="UTF-16"?><advocate xmlns="urn:x"><!-- Two. -->
        <service destinationClass="echo" returnContent="false" returnMetadata="true"/>
        <service destinationClass="echo" returnContent="true"/></advocate>"""
    toml = (
        '[nodes.echo]\nreturns = "metadata"\n[nodes."echo 2"]\nuse = "echo"\nafter = "echo"\nreturns = true'
    )
    (tmp_path / "graph").write_bytes(saved(xml if form == "xml" else toml))
    said = dragoman.run(tmp_path / "graph", ["x"])
    assert {each.node: each.content for each in said} == {"echo": "", "echo 2": "x"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_descriptor_must_be_utf8(dragoman, tmp_path, encoding):
    (tmp_path / "graph").write_text("# Café\n[nodes.echo]", encoding=encoding)
    with pytest.raises(GraphError, match="an XML or TOML file in UTF-8"):
        dragoman.run(tmp_path / "graph", ["x"])


def test_check_draws_the_graph_and_starts_nothing(run, tmp_path):
    (tmp_path / "g.toml").write_text('[nodes."a\\"]"]\ncommand = ["touch", "started"]')
    status, chart, _ = run("g.toml", "--check")
    assert (status, chart.split("\n    ")) == (
        0,
        [
            *("flowchart LR", 'input(["input"])', 'n0["a#34;#93;<br>touch"]', 'input -->|"text"| n0'),
            *('output(["output"])', 'n0 -->|"text"| output\n'),
        ],
    )
    assert not (tmp_path / "started").exists()


def test_a_text_keeps_its_layout_and_paths_count_from_the_descriptor(run, tmp_path):
    folder = tmp_path / "app"
    folder.mkdir()
    (folder / "g.toml").write_text(
        'input = "in.txt"\noutput = "out.txt"\n[nodes.mine]\npython = "mine:twice"'
    )
    (folder / "mine.py").write_text("def twice(texts): return [text * 2 for text in texts]")
    (folder / "in.txt").write_bytes(b"  One. Two.\r\n\r\nThree.")
    assert run("app/g.toml") == (0, "", "")
    assert (folder / "out.txt").read_bytes() == b"  One.One. Two.Two.\r\n\r\nThree.Three."
    assert run("app/g.toml", "--input", "-", "--output", "-", stdin="Four.\n") == (0, "Four.Four.\n", "")


def test_a_failed_segment_is_named_and_the_file_is_written_only_on_request(run, tmp_path):
    (tmp_path / "g.toml").write_text('[nodes.only]\ncommand = ["grep", "-o", "good"]\nprotocol = "once"')
    asked = "g.toml", "--text", "A good one. A bad one.", "-o", "out.txt"
    status, _, complaint = run(*asked)
    assert (status, (tmp_path / "out.txt").exists()) == (1, False)
    assert "Segment 1 failed: only exited with status 1" in complaint
    status, printed, _ = run(*asked, "--partial", "--json")
    assert (status, (tmp_path / "out.txt").read_text()) == (1, "good A bad one.\n")
    assert [(each["segment"], each["error"]["code"]) for each in json.loads(printed)["errors"]] == [
        (1, "service_failed")
    ]


def test_bytes_pass_untouched_and_each_last_node_can_have_a_file(run, tmp_path):
    nodes = {"copy": '["cat"]', "size": '["wc", "-c"]'}
    (tmp_path / "g.toml").write_text(
        "".join(f'[nodes.{n}]\ncommand = {c}\ninput = "bytes"\n' for n, c in nodes.items())
    )
    assert run("g.toml", "--input", HELLO, "-o", "{node}.bin")[0] == 0
    assert (tmp_path / "copy.bin").read_bytes() == HELLO.read_bytes()
    assert int((tmp_path / "size.bin").read_bytes()) == HELLO.stat().st_size


@pytest.mark.parametrize(
    ("graph", "arguments", "cause"),
    [
        (UPPER, [], "give one with --input"),
        (UPPER, ["--input", HELLO], "is not text"),
        (UPPER, ["--input", "/dev/audio-in"], "cannot be the microphone"),
        (UPPER, ["--text", "x", "-o", "x.wav"], "end it with a voice"),
        (UPPER, ["--text", "x", "-o", "x.srt"], "only a recording"),
        (UPPER, ["--input", "g", "-o", "g"], "is the input"),
        ("[nodes.voice]", ["--text", "x"], "--output"),
        (FIGURE, ["--input", HELLO, "-o", "x.wav"], "give --to"),
        (FIGURE, ["--to", "de,fr"], "one language"),
        (FIGURE, ["--to", "de", "--input", HELLO, "-o", "x.txt"], "must end in one of .wav"),
    ],
    ids=range(10),
)
def test_bad_usage_is_one_line(run, tmp_path, graph, arguments, cause):
    (tmp_path / "g").write_text(graph)
    status, printed, complaint = run("g", *arguments)
    assert (status, printed, complaint.count("\n"), cause in complaint) == (2, "", 1, True), complaint
    assert [each.name for each in tmp_path.iterdir()] == ["g"]
