import json
import os
import signal
import subprocess
import sys

from tests.server.running import COMMAND
from tests.support.paths import EXAMPLES
from tests.support.speech import HELLO, pcm, silence, sound_card


def test_figure_8(run, dragoman, tmp_path):
    status, printed, _ = run(
        EXAMPLES / "figure8.xml", "--to", "de", "--input", HELLO, "-o", "de.wav", "--json"
    )
    heard, translated, spoken, *_ = json.loads(printed)["results"]
    assert (status, heard["meta"]["language"], translated["meta"]["language"]) == (0, "en", "de")
    assert ("omputer" in printed, spoken["audio"]["seconds"] > 0.5) == (False, True)
    assert list(spoken["meta"]["annotations"]) == ["SpeechRecognition", "MachineTranslation", "TextToSpeech"]
    assert "Computer" in dragoman.transcribe(tmp_path / "de.wav", source="de").transcript


def test_figure_8_listens_to_the_microphone_and_plays_on_the_loudspeaker(tmp_path):
    command = [COMMAND, "run", EXAMPLES / "figure8.xml", "--from", "en", "--to", "de"]
    env = {**os.environ, **sound_card(tmp_path, pcm(HELLO) + silence(2))}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("[TextToSpeech] segment 0") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 0
    assert len((tmp_path / "out.raw").read_bytes()) > 200_000


def test_three_translators_and_a_combiner(run):
    _, printed, _ = run(
        EXAMPLES / "combination.toml", "--text", "El gobierno anunció nuevas medidas.", "--json"
    )
    [result] = json.loads(printed)["results"]
    assert result["text"] == "The government announced new measures."
    assert (list(result["meta"]["annotations"]), "missing" in result["meta"]) == (
        ["base", "apertium", "small", "best"],
        False,
    )


def test_spanish_speech_through_apertium_to_festival(run, dragoman, tmp_path):
    dragoman.speak(
        "Buenos días. La casa es muy grande y el libro es nuevo.", "es", output=tmp_path / "es.wav"
    )
    status, printed, _ = run(EXAMPLES / "apertium_festival.toml", "--input", "es.wav", "-o", "en.wav")
    assert (status, [line.split()[0] for line in printed.splitlines()]) == (0, ["[hear]", "[apertium]"])
    assert "house is very big" in dragoman.transcribe(tmp_path / "en.wav", source="en").transcript


def test_routing_by_detected_language(run):
    text = "El libro es nuevo.\n\nThis line is fine as it is.\nDas Buch ist neu.\n"
    _, printed, _ = run(EXAMPLES / "routing.toml", "--input", "-", "--json", stdin=text)
    assert [each["node"] for each in json.loads(printed)["results"]] == ["apertium", "keep", "model"]
    _, printed, _ = run(EXAMPLES / "routing.toml", "--input", "-", stdin=text)
    assert printed == "The book is new.\n\nThis line is fine as it is.\nThe book is new.\n"


def test_a_separate_package_registers_a_service(run, tmp_path):
    site = tmp_path / "site"
    build = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-build-isolation",
        "--no-cache-dir",
    ]
    subprocess.run(
        [*build, "--target", site, EXAMPLES / "plugin"], check=True, capture_output=True, timeout=300
    )
    (tmp_path / "g.toml").write_text("[nodes.redact]\ndigits = 4")
    asked = "g.toml", "--text", "Pay 12 to 4711 0815 today."
    assert run(*asked, env={"PYTHONPATH": str(site)}) == (0, "Pay 12 to [number] today.\n", "")
    assert "no service named redact" in run(*asked)[2]
