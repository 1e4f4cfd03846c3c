import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dragoman import BlockingDragoman, Dragoman, DragomanError, InputError
from dragoman.models.decoder.search import Search
from tests.support.speech import HELLO, STORY


async def test_concurrent_calls_share_batches(monkeypatch, no_leaked_tasks):
    sizes, real = [], Search.step
    async with Dragoman(settings={"models": {"threads": 1}}) as dragoman:
        await dragoman.translate("Hello.", "de", source="en")
        monkeypatch.setattr(Search, "step", lambda self, **_: sizes.append(len(self)) or real(self))
        results = await asyncio.gather(
            *(dragoman.translate(f"Room {n} is closed.", "de", source="en") for n in range(10, 18))
        )
    assert [str(n) in result.text for n, [result] in enumerate(results, 10)] == [True] * 8
    assert max(sizes) > 4


async def test_cancelling_leaves_no_output_and_a_working_instance(tmp_path, no_leaked_tasks):
    async with Dragoman() as dragoman:
        work = asyncio.create_task(
            dragoman.translate_file(
                STORY, "de", output=tmp_path / "a.wav", on_segment=lambda _: work.cancel()
            )
        )
        with pytest.raises(asyncio.CancelledError):
            await work
        assert not list(tmp_path.iterdir())
        assert "computer" in (await dragoman.transcribe(HELLO)).transcript


def test_the_blocking_wrapper_serves_many_threads_and_ends_its_own():
    before = set(threading.enumerate())
    with BlockingDragoman() as dragoman, ThreadPoolExecutor(4) as callers:
        results = list(callers.map(lambda _: dragoman.translate("The book is new.", "de")[0].text, range(4)))
    assert results == ["Das Buch ist neu."] * 4
    assert set(threading.enumerate()) <= before
    with pytest.raises(DragomanError, match="closed"):
        dragoman.translate("Hello", "de")


@pytest.mark.parametrize(
    ("target", "output", "message"),
    [
        ("de", "out.xyz", "must end in one of .wav, .mp3, .ogg, .flac, .txt"),
        ("de", "out.srt", "must end in one of"),
        ("de,fr", "out.txt", "needs {target}"),
        ("de", "missing/out.txt", "No such file or directory"),
        ("de", "in.txt", "is the input"),
        ("de", "folder.txt", "not an ordinary file"),
    ],
)
def test_a_bad_output_name_is_refused(dragoman, tmp_path, target, output, message):
    (tmp_path / "in.txt").write_text("Hello.")
    (tmp_path / "folder.txt").mkdir()
    with pytest.raises(InputError, match=message):
        dragoman.translate_file(tmp_path / "in.txt", target, output=tmp_path / output)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.txt", "in.txt"]
    assert (tmp_path / "in.txt").read_text() == "Hello."


def test_a_library_error_becomes_ours_and_quotes_no_text(dragoman, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("cannot handle 'my secret'")

    monkeypatch.setattr(Search, "step", fail)
    with pytest.raises(DragomanError, match=r"^an engine failed with RuntimeError$"):
        dragoman.translate("This is my secret.", "de", source="en")


def test_a_callback_that_calls_back_is_refused_and_does_not_hang(dragoman):
    with pytest.raises(DragomanError, match="wait for itself"):
        dragoman.transcribe(HELLO, on_segment=lambda segment: dragoman.translate(segment.text, "de"))


def test_a_profile_may_name_its_model_but_not_for_a_pair_that_it_lacks():
    settings = {
        "services": {"small": {"use": "translator", "model": "google-t5/t5-small"}},
        "profiles": {"mine": {"translator": "small"}},
    }
    with BlockingDragoman(settings=settings) as dragoman:
        assert dragoman.translate("The book is new.", "ro", profile="mine")[0].engine == "google-t5/t5-small"
        with pytest.raises(InputError, match="not a model for translation from en to ja"):
            dragoman.translate("The book is new.", "ja", profile="mine")
