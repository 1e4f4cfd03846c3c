from dragoman.pipelines.jobs import tasks
from dragoman.pipelines.jobs.items import Runner
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.text import plain
from dragoman.queues.outcomes import Done, Down, Failed, RunningClaim
from dragoman.settings import load
from dragoman.store.jobs.shapes import Claim, LeasedSpan, Span


async def run(given, *, offline=True, profile=None, source=None):
    settings = load(flags={"models": {"offline": True}})
    runtime = Runtime(settings)
    task = {"kind": "text", "profile": profile, "source": source}
    piece = LeasedSpan(
        0, Span(1, 0, 0, len(given), 1, "e"), "ann", task, {0: "sv"}, list(map(tasks.of_text, given))
    )
    try:
        runner = Runner(runtime.profiles, runtime.lexicons, runtime.trained, offline=offline)
        return (await runner(RunningClaim(Claim("token", "e", [piece]), "line", lambda _: None)))[0]
    finally:
        await runtime.close()


async def test_an_input_that_trips_up_the_pipeline_fails_alone(monkeypatch):
    monkeypatch.setattr(plain, "detect", lambda text, _: 1 / int(text) and None)
    assert list(map(type, await run("12304"))) == [Done, Done, Done, Failed, Done]


async def test_a_detected_language_with_no_model_waits_apart_or_fails_when_offline():
    given = ["Il treno per Roma parte domani mattina.", "Det här är redan skrivet på svenska."]
    italian, swedish = await run(given, offline=False)
    assert (type(italian), italian.engine, type(swedish)) == (Down, "text  it>sv", Done)
    assert (await run(given))[0].lasting


async def test_a_consumer_that_lacks_the_profile_leaves_the_job_to_others():
    [outcome] = await run(["Hello"], profile="elsewhere")
    assert (type(outcome), outcome.problem.code) == (Down, "unknown_profile")
