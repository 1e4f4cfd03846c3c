import asyncio
import json
import signal
import subprocess

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman import Audio, Closed, Dragoman, Graph, GraphError, Message, Node, try_out
from tests.flow.parts import words
from tests.server.running import COMMAND, eventually
from tests.support.graphs import PROGRAM

PROTOCOLS = ["lines", "jsonl", "once"]


def wrapped(protocol, **options):
    return Graph(
        Node("old", "old", options={"command": [*PROGRAM, protocol], "protocol": protocol, **options})
    )


def answers(dragoman, graph, inputs, **languages):
    said = []

    def keep(event):
        if isinstance(event, Closed):
            said.extend([str(event.error)] if event.error else [])
        elif event.final:
            said.append(event.content)

    dragoman.run(graph, inputs, keep, source="en", **languages)
    return said


def gone(file):
    def running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, file.read_text().split()))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_text_is_only_ever_text(dragoman, protocol, tmp_path):
    texts = [f"$(touch {tmp_path}/x); `id` --help", "{input} {target} \\n \"'", "größe 🎉", "a" * 300_000]
    assert answers(dragoman, wrapped(protocol), texts) == [text.upper() for text in texts]
    assert not list(tmp_path.iterdir())


@settings(max_examples=40)
@given(st.lists(st.text("ab \n\r\0\x04\x0b\x1c\x85\u2028", max_size=8), max_size=5))
def test_no_line_end_shifts_a_later_answer(dragoman, texts):
    assert answers(dragoman, wrapped("lines"), [*texts, "end"]) == [*map(str.upper, texts), "END"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_crash_fails_its_segment_with_the_programs_words(dragoman, protocol):
    before, failure, after = answers(dragoman, wrapped(protocol), ["grumble secret", "crash", "b"])
    assert (before, after) == ("GRUMBLE SECRET", "B")
    assert failure.startswith("old exited with status 1")
    assert failure.endswith(": out of cheese")
    assert "secret" not in failure


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("child", ["together", "apart"])
def test_a_hang_fails_its_segment_and_leaves_no_process(dragoman, protocol, child, tmp_path):
    failure, after = answers(dragoman, wrapped(protocol, timeout=2), [f"hang {tmp_path / child}", "b"])
    assert ("gave no answer in 2 s" in failure, after) == (True, "B")
    eventually(lambda: gone(tmp_path / child))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_program_outlives_dragoman(ending, tmp_path):
    (tmp_path / "g.toml").write_text(f"[nodes.old]\ncommand = {json.dumps([*PROGRAM, 'lines'])}")
    with subprocess.Popen([COMMAND, "run", "g.toml", "--text", "hang pids"], cwd=tmp_path) as process:
        eventually((tmp_path / "pids").exists)
        process.send_signal(ending)
    eventually(lambda: gone(tmp_path / "pids"))


def test_a_program_is_kept_running_in_a_pool_until_the_end():
    pids = {each.content.split()[0] for each in try_out(wrapped("lines", processes=3), ["sleep 0.05"] * 12)}
    assert len(pids) == 3
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)


def test_a_program_out_of_step_is_started_again(dragoman):
    failure, after = answers(dragoman, wrapped("lines"), ["twice", "b"])
    assert ("one line with several" in failure, after) == (True, "B")
    assert answers(dragoman, wrapped("jsonl"), ["stranger", "b"]) == ["old answered under the wrong id", "B"]


async def test_a_cancelled_caller_neither_restarts_the_program_nor_shifts_its_answers():
    async with Dragoman() as dragoman:
        graph = wrapped("lines")
        [who] = await dragoman.run(graph, ["who"], source="en")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(dragoman.run(graph, ["sleep 0.5", "never"], source="en"), 0.1)
        after = await dragoman.run(graph, ["b", "who"], source="en")
    assert [each.content for each in after] == ["B", who.content]


def test_json_lines_give_zero_or_many_outputs_with_metadata(dragoman):
    events = []
    dragoman.run(
        wrapped("jsonl"), ["words a b", "words", "refuse", "c", "meddle"], events.append, target="de"
    )
    finals = [each for each in events if isinstance(each, Message) and each.final]
    assert [(each.segment, each.part, each.content) for each in finals[:3]] == [
        (0, 0, "a"),
        (0, 1, "b"),
        (3, 0, "C"),
    ]
    assert [each.outcome for each in events if isinstance(each, Closed)] == [
        "done",
        "empty",
        "failed",
        "done",
        "done",
    ]
    assert finals[1].meta["annotations"]["old"]["confidence"] == 0.1
    assert finals[2].meta["saw"] == "de"
    assert (finals[3].meta["language"], finals[3].meta.keys() & {"tenant", "warnings"}) == ("es", set())


@pytest.mark.parametrize(
    "options",
    [
        {"command": ["cat"]},
        {"command": ["cat"], "protocol": "jsonl"},
        {"command": ["cp", "{input}", "{output}"]},
        {"command": ["dd", "if={input}", "status=none"]},
    ],
)
@pytest.mark.parametrize(
    ("medium", "content"),
    [
        ("text", "zwei\nZeilen"),
        ("bytes", bytes(range(256)) * 2000),
        ("audio", Audio(bytes(range(200)) * 900, 22_050)),
        ("pcm", Audio(bytes(range(200)) * 900, 22_050)),
    ],
    ids=["text", "bytes", "audio", "pcm"],
)
def test_each_kind_of_content_comes_through_pipes_and_files(dragoman, options, medium, content):
    graph = Graph(
        Node("copy", "copy", options={**options, "input": medium, "output": medium, "rate": 22_050})
    )
    assert answers(dragoman, graph, [content]) == [content]


def test_languages_are_filled_in_and_held_to(dragoman):
    options = {
        "command": ["sed", "-u", "s/^/{source}{target} /"],
        "role": "translator",
        "languages": "en-de,en-fr",
    }
    graph = Graph(Node("tag", "tag", options=options))
    assert [answers(dragoman, graph, ["x"], target=to) for to in ("de", "French")] == [["ende x"], ["enfr x"]]
    with pytest.raises(GraphError, match="serves only en-de, en-fr, not en-es"):
        answers(dragoman, graph, ["x"], target="es")


def test_a_program_gets_its_variables_but_not_the_settings(monkeypatch):
    monkeypatch.setenv("DRAGOMAN_CLIENT__KEY", "secret")
    [said] = try_out("env", ["x"], command=["env"], protocol="once", env={"VOICE": "kal"})
    assert ("VOICE=kal" in said.content, "secret" in said.content) == (True, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"command": ["tr", "a", "b"], "timeout": 1}, "must flush each line"),
        ({"command": ["yes"], "protocol": "once"}, "wrote over 256 MB"),
        (
            {"command": ["sh", "-c", 'read x; yes "$0"', '{"text": "a", "more": 1}'], "protocol": "jsonl"},
            "over 10,000 outputs",
        ),
        ({"command": ["sed", "-n", "w /dev/stderr"], "protocol": "once", "role": "voice"}, "empty answer: a"),
        ({"command": ["sed", "-u", "s/text/txet/"], "protocol": "jsonl"}, "no text, audio or bytes"),
        ({"command": ["true"]}, "without answering"),
        ({"command": ["true", "{output}"]}, "wrote nothing to {output}"),
        ({"command": ["printf", "\\351"], "protocol": "once"}, "set its encoding"),
        ({"command": ["echo", "hello"], "role": "voice"}, "wrote no audio file"),
        ({"command": ["sed", "-u", "s/^/hello/"], "protocol": "jsonl"}, "not a JSON answer"),
    ],
)
def test_a_wrong_wrapping_is_explained(dragoman, options, cause):
    *_, failure = answers(dragoman, Graph(Node("old", "old", options=options)), ["a"])
    assert cause in failure


def test_festival_speaks_into_a_pipe_as_into_a_file_and_obeys_no_text(dragoman, tmp_path):
    text = f'Hello there. ") (system "touch {tmp_path}/x") (" Goodbye.'
    piped, filed = (
        answers(dragoman, Graph(Node("say", "say", options={"command": command, "role": "voice"})), [text])[0]
        for command in (["text2wave"], ["text2wave", "-o", "{output}", "{input}"])
    )
    assert (piped == filed, piped.seconds > 3, list(tmp_path.iterdir())) == (True, True, [])


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_segment_that_waits_for_its_reader_holds_no_process(dragoman, protocol):
    graph = Graph(
        Node("words", words),
        Node("cat", "cat", after="words", options={"command": ["cat"], "protocol": protocol}),
    )
    assert answers(dragoman, graph, ["a " * 40, "b " * 40]) == ["a"] * 40 + ["b"] * 40


def test_error_output_is_not_shown_across_tenants(dragoman):
    said = answers(
        dragoman, wrapped("lines"), [Message("a", {"tenant": "ann"}), Message("crash", {"tenant": "bob"})]
    )
    assert ("withheld" in said[1], "cheese" in said[1]) == (True, False)


def test_a_program_is_kept_running_for_each_language(dragoman):
    graph = Graph(Node("old", "old", options={"command": [*PROGRAM, "lines", "{target}"]}))
    assert len({answers(dragoman, graph, ["who"], target=to)[0] for to in ("de", "fr") * 3}) == 2


def test_a_banner_is_no_answer(dragoman):
    graph = Graph(
        Node("old", "old", options={"command": ["sh", "-c", "sleep 0.1; echo Loaded; echo OK; exec cat"]})
    )
    assert answers(dragoman, graph, ["a", "bc"]) == ["a", "bc"]
