import io
import subprocess

import jiwer
import pysubs2
import pytest

from dragoman import InputError
from dragoman.audio.decoding.recording import Recording
from tests.pipelines.jobs.conftest import only_on
from tests.server.running import refusal
from tests.support.paths import ROOT

SAMPLE = ROOT / "samples/hello.wav"
STORY = ROOT / "tests/support/speech/story.ogg"


@only_on("sqlite")
def test_a_long_recording_is_cut_into_items_and_transcribed(client, tmp_path):
    job = client.wait(client.submit_file(STORY, source="en", output="vtt"))
    results = list(client.results(job))
    assert (job.state, job.total >= 4, job.file, results[0].target) == ("done", True, "story.ogg", None)
    assert [r.start for r in results] == sorted(r.start for r in results)
    client.download(job, tmp_path / "story.vtt")
    cues = pysubs2.load(tmp_path / "story.vtt")
    heard, said = " ".join(cue.plaintext for cue in cues), STORY.with_suffix(".txt").read_text()
    assert jiwer.wer(" ".join(said.lower().split()), " ".join(heard.lower().split())) < 0.2
    assert abs(cues[-1].end / 1000 - results[-1].end) < 2
    client.correct(job, 1, "Corrected.")
    client.download(job, tmp_path / "story.vtt")
    [cue] = [each for each in pysubs2.load(tmp_path / "story.vtt") if each.plaintext == "Corrected."]
    assert results[1].start - 1 < cue.start / 1000 < results[1].end


@only_on("postgres")
def test_a_video_becomes_speech_in_two_languages(server, client, tmp_path):
    video = tmp_path / 'tälk "1".mp4'
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=s=64x64:d=6", "-i", SAMPLE, video], check=True
    )
    job = client.wait(client.submit_file(video, "de,fr", output="mp3"))
    german = next(client.results(job, target="de"))
    assert ("Computer" in german.text, "computer" in german.transcript, german.source) == (True, True, "en")
    assert "give one target" in refusal(server.http.get(f"/v1/jobs/{job.id}/file"))[2]
    answer = server.http.get(f"/v1/jobs/{job.id}/file?target=fr")
    assert answer.headers["content-disposition"].startswith("attachment; filename*=UTF-8''t%C3%A4lk%20")
    with Recording(io.BytesIO(answer.content), "speech") as speech:
        assert (answer.headers["content-type"], 3 < sum(part.seconds for part in speech) < 15) == (
            "audio/mpeg",
            True,
        )


def test_silence_is_done_at_once(client, tmp_path):
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "anullsrc=d=3", tmp_path / "quiet.wav"], check=True
    )
    job = client.submit_file(tmp_path / "quiet.wav", "de")
    client.download(job, tmp_path / "quiet.srt")
    assert (job.state, job.total, (tmp_path / "quiet.srt").read_text()) == ("done", 0, "")


def test_a_text_file_keeps_its_layout_and_says_when_a_part_is_missing(server, client, tmp_path):
    text, out = "Good morning.  Café?\r\n\r\n" * 200 + "A bad end", tmp_path / "out.txt"
    (server.home / "broken").touch()
    job = client.wait(client.submit_file(io.BytesIO(text.encode("utf-16")), profile="fragile"))
    (server.home / "broken").unlink()
    with pytest.raises(InputError, match="1 of this file's items failed"):
        client.download(job, out)
    assert list(tmp_path.iterdir()) == []
    client.download(job, out, partial=True)
    partly = out.read_bytes().decode()
    assert (partly.upper(), partly[:4000], partly[-9:]) == (text.upper(), text.upper()[:4000], "A bad end")
    client.download(client.wait(client.retry(job)), out)
    assert out.read_bytes().decode() == text.upper()


@pytest.mark.parametrize(
    ("content", "fields", "status", "cause"),
    [
        (b"", {}, 400, "a.bin is empty"),
        (bytes(range(256)) * 40, {}, 400, "a.bin"),
        (b"%PDF-1.4", {}, 400, "is a damaged PDF"),
        (b"Hello", {"target": ""}, 400, "say what to translate it into"),
        (b"Hello", {"output": "mp3"}, 400, "only be bin or txt"),
        (SAMPLE.read_bytes(), {"target": "", "output": "wav"}, 400, "with no target"),
        (bytes(5_000_000), {}, 413, "limits.upload"),
    ],
    ids=range(7),
)
def test_a_bad_upload_names_its_cause(server, content, fields, status, cause):
    found = refusal(
        server.http.post("/v1/jobs", data={"target": "de", **fields}, files={"file": ("../a.bin", content)})
    )
    assert (found[0], cause in found[2]) == (status, True), found


@pytest.mark.parametrize(
    "body", [b"", b"nonsense", b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nHel']
)
def test_a_broken_form_is_refused(server, body):
    answer = server.http.post(
        "/v1/jobs?target=de", content=body, headers={"content-type": "multipart/form-data; boundary=b"}
    )
    assert refusal(answer)[:2] == (400, "bad_input")
