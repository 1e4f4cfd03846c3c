"""A job's speakers. The models that tell them apart are real, and the recogniser mostly is not."""

import json
import tempfile
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest
from sqlalchemy import select

from dragoman import InputError
from dragoman.engines.speakers.diarizer import Diarizer
from dragoman.pipelines.arguments import SpeakerOptions
from dragoman.pipelines.files.dispatch import Reading
from dragoman.pipelines.jobs import speakers, uploads
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.training.engines import TrainedEngines
from dragoman.queues import outcomes, submission
from dragoman.queues.scheduler import Scheduler
from dragoman.settings import load
from dragoman.store import schema
from dragoman.store.jobs import claims, control, settling, speaker_notes, staging
from tests.pipelines.jobs.conftest import only_on
from tests.pipelines.jobs.test_downloads import InProcess
from tests.support.speech import save
from tests.support.speech.conversation import conversation


async def ear(inbox, emit):
    async for _ in inbox:
        await emit("Something was said.")


async def submit(database, runtime, path):
    plan = replace(runtime.profiles.open("en"), speakers=SpeakerOptions())
    async with AsyncExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        file.write(path.read_bytes())
        cut = await uploads.cut(plan, file, path.name, None, Reading(), InProcess(), cleanup)
        return await submission.submit(
            database, staging.Order(tenant="ann", **cut.work), cut.inputs, runtime.settings
        )


async def test_labels_agree_though_each_stretch_is_run_by_a_new_consumer_and_the_last_first(
    database, tmp_path, monkeypatch
):
    surveyed, survey = [], Diarizer.survey
    monkeypatch.setattr(speakers, "_FOR_EACH", 2)
    monkeypatch.setattr(Diarizer, "survey", lambda *given: surveyed.append(given[1].start) or survey(*given))
    async with Runtime(load(flags={"services": {"recognizer": {"python": f"{__name__}:ear"}}})) as runtime:
        job = await submit(database, runtime, save(tmp_path / "a.wav", conversation(0, 1, 2, 3, 4, pause=3)))
        trained, postponed = TrainedEngines(database, runtime.engines, runtime.settings), 0

        def claimed():
            """Each stretch takes so long that a claim has only one."""
            return claims.claim(database, Scheduler().deal, dict.fromkeys(job.engines, 1.0), (), 60)

        for _ in range(3):
            for claim in reversed([each for _ in range(job.total) for each in claimed()]):
                runner = Runner(runtime.profiles, runtime.lexicons, trained, offline=False)
                [found], [piece] = (
                    await runner(outcomes.RunningClaim(claim, "", lambda _: None)),
                    claim.pieces,
                )
                postponed += found == [outcomes.Postponed()]
                done = outcomes.settlement(piece, found, runtime.settings.queues, Runner.failure_line)
                assert all((span.failures, delay) == (0, 0) for span, delay in done.again)
                settling.settle(database, claim, {piece.number: done})

    lines = database.rows(select(schema.results.c.line).order_by(schema.results.c.place))
    assert [json.loads(line)["segments"][0]["speaker"] for (line,) in lines] == ["S1", "S2", "S3", "S1", "S2"]
    assert (postponed, len(surveyed), len(set(surveyed))) == (2, 5, 5)

    # What a slower consumer finds changes nothing, no voiceprint is kept, and the rest goes with the job.
    notes = database.rows(select(schema.speaker_notes))
    speaker_notes.add_voices(database, job.number, "other models", {0: b"[]"})
    speaker_notes.link(database, job.number, [b"{}"] * 5)
    assert database.rows(select(schema.speaker_notes)) == notes
    assert [set(json.loads(each.content)) for each in notes] == [{"turns", "engine"}] * 5
    await submission.purge(database, control.remove(database, "ann", job.id))
    speaker_notes.add_voices(database, job.number, "other models", {0: b"[]"})
    assert not database.rows(select(schema.speaker_notes))


@only_on("sqlite")
def test_a_job_has_speakers_in_its_results_and_its_file_and_keeps_them_when_corrected(
    client, server, tmp_path
):
    job = client.wait(
        client.submit_file(save(tmp_path / "a.wav", conversation(0, 1)), source="en", speaker_count=2)
    )
    [result] = client.results(job)
    assert (job.output, [each.speaker for each in result.segments]) == ("vtt", ["S1", "S2"])
    corrected = {"text": f"Good evening. {result.text} Really."}
    server.http.put(f"/v1/jobs/{job.id}/results/0", json=corrected).raise_for_status()
    assert [each.text.split()[0] for each in next(iter(client.results(job))).segments] == ["Good", "It"]
    cues = server.http.get(f"/v1/jobs/{job.id}/file").text
    assert "<v S1>Good evening." in cues
    assert cues.strip().rpartition("<v ")[2].startswith("S2>")

    (tmp_path / "a.txt").write_text("Hello")
    for name, options, cause in [
        ("a.txt", {"speakers": True}, "not a recording"),
        ("a.wav", {"speakers_from": "channels"}, "only one channel"),
        ("a.wav", {"speaker_count": 101}, "from 1 to 100"),
    ]:
        with pytest.raises(InputError, match=cause):
            client.submit_file(tmp_path / name, profile="echo", **options)
