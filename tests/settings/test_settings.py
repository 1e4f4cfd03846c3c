import pickle

import pytest

from dragoman import settings
from dragoman.errors import SettingsError


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config.toml"


def test_a_flag_beats_a_variable_beats_the_file_beats_the_default(file, monkeypatch):
    file.write_text("[models]\nbeam = 3\nthreads = 3\noffline = true")
    monkeypatch.setenv("DRAGOMAN_MODELS__BEAM", "4")
    monkeypatch.setenv("DRAGOMAN_MODELS__THREADS", "4")
    models = settings.load(file, {"models": {"beam": 5}}).models
    assert (models.beam, models.threads, models.offline, models.device) == (5, 4, True, "auto")


@pytest.mark.parametrize("value", ["en,de", "en, de", '["en", "de"]'])
def test_a_list_in_a_variable(monkeypatch, value):
    monkeypatch.setenv("DRAGOMAN_MODELS__LANGUAGES", value)
    assert settings.load().models.languages == ["en", "de"]


def test_a_variable_adds_to_a_table(file, monkeypatch):
    file.write_text('[models.voices]\nde = "a"')
    monkeypatch.setenv("DRAGOMAN_MODELS__VOICES__FR", "b")
    assert settings.load(file).models.voices == {"de": "a", "fr": "b"}


def test_unknown_variables_are_ignored(monkeypatch):
    before = settings.load()
    for name in ("DRAGOMAN_MODELS__COLOUR", "DRAGOMAN_KITCHEN__SINK", "DRAGOMAN_X", "DRAGOMAN_MODELS"):
        monkeypatch.setenv(name, "1")
    assert settings.load() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[models]\nofline = true", "unknown setting models.ofline; did you mean offline?"),
        ("[kitchen]", "unknown setting kitchen"),
        ("[models]\nbeam = 0", "models.beam: Input should be greater than or equal to 1"),
        ('[models]\nmirror = "off"', "models.mirror: give an address that begins with http:// or https://"),
        ("[models\n", "not valid TOML"),
        ("models = 3", "models: Input should be a valid dictionary"),
    ],
)
def test_a_mistake_in_the_file_is_named(file, text, message, monkeypatch):
    monkeypatch.delenv("DRAGOMAN_MODELS__MIRROR")
    file.write_text(text)
    with pytest.raises(SettingsError) as error:
        settings.load(file)
    assert str(file) in str(error.value)
    assert message in str(error.value)


def test_a_file_that_was_asked_for_must_exist(file):
    with pytest.raises(SettingsError, match="No such file"):
        settings.load(file)


def test_a_file_saved_on_windows(file):
    file.write_text("[models]\nbeam = 3\n", encoding="utf-8-sig", newline="\r\n")
    assert settings.load(file).models.beam == 3


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_must_be_utf8(file, encoding):
    file.write_text("# Café\n[models]\nbeam = 3\n", encoding=encoding)
    with pytest.raises(SettingsError, match=r"config\.toml is not UTF-8"):
        settings.load(file)


def test_only_the_users_own_file_is_found_unasked(tmp_path, monkeypatch):
    monkeypatch.delenv("DRAGOMAN_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("DRAGOMAN_MODELS__BEAM=7")
    for name in ("config.toml", "dragoman.toml"):
        (tmp_path / name).write_text("[models]\nbeam = 7")
    assert settings.load().models.beam is None
    (tmp_path / "user/dragoman").mkdir(parents=True)
    (tmp_path / "user/dragoman/config.toml").write_text("[models]\nbeam = 3")
    assert settings.load().models.beam == 3


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("DRAGOMAN_MODELS__BEAM", "x")
    with pytest.raises(SettingsError, match=r"models\.beam: Input should be a valid integer"):
        settings.load()


def test_a_variable_reaches_a_profile_and_a_list_or_a_flag_for_preload(file, monkeypatch):
    file.write_text('[profiles.mt_en_bg]\nsource = "en"')
    monkeypatch.setenv("DRAGOMAN_PROFILES__MT_EN_BG__TARGET", "bg")
    monkeypatch.setenv("DRAGOMAN_PROFILES__MT_EN_BG__COLOUR", "ignored")
    for value, preload in {"true": True, "en-de,recognizer": ["en-de", "recognizer"]}.items():
        monkeypatch.setenv("DRAGOMAN_MODELS__PRELOAD", value)
        loaded = settings.load(file)
        assert (loaded.profiles["mt_en_bg"].target, loaded.models.preload) == (["bg"], preload)
        assert loaded.profiles["mt_en_bg"].source == "en"


@pytest.mark.parametrize("text", ['[services.llm]\nuse = "chat"', None])
def test_a_service_may_be_completed_by_a_variable(file, monkeypatch, text):
    file.write_text(text or "")
    if not text:
        monkeypatch.setenv("DRAGOMAN_SERVICES__LLM__USE", "chat")
    monkeypatch.setenv("DRAGOMAN_SERVICES__LLM__URL", "http://127.0.0.1:8080/v1")
    monkeypatch.setenv("DRAGOMAN_SERVICES__LLM__KEY", "007")
    service = settings.load(file).services["llm"]
    assert (service.use, service.url, service.key) == ("chat", "http://127.0.0.1:8080/v1", "007")


def test_a_bad_value_that_is_overridden_does_no_harm(file, monkeypatch):
    file.write_text("[models]\nbeam = 0")
    monkeypatch.setenv("DRAGOMAN_MODELS__BEAM", "2")
    assert settings.load(file).models.beam == 2


@pytest.mark.parametrize(
    ("value", "workers"),
    [
        ("[::1]:8701", ["[::1]:8701"]),
        ("[::1]:8701, [fe80::2]:8702", ["[::1]:8701", "[fe80::2]:8702"]),
        ('["[::1]:8701", "10.0.0.2:8701"]', ["[::1]:8701", "10.0.0.2:8701"]),
    ],
)
def test_an_ipv6_address_keeps_its_brackets(monkeypatch, value, workers):
    monkeypatch.setenv("DRAGOMAN_CLUSTER__WORKERS", value)
    assert settings.load().cluster.workers == workers


def test_a_programs_variables_keep_their_case(file, monkeypatch):
    file.write_text('[services.p]\ncommand = ["cat"]\nenv = { API_TOKEN = "old", LANG = "C" }')
    monkeypatch.setenv("DRAGOMAN_SERVICES__P__ENV__API_TOKEN", "new")
    monkeypatch.setenv("DRAGOMAN_SERVICES__P__ENV__no_proxy", "*")
    assert settings.load(file).services["p"].env == {"API_TOKEN": "new", "LANG": "C", "no_proxy": "*"}


def test_the_folder_of_models_does_not_hide_their_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("DRAGOMAN_MODELS", str(tmp_path))
    monkeypatch.setenv("DRAGOMAN_MODELS__BEAM", "4")
    monkeypatch.setenv("DRAGOMAN_MODELS__THREADS", "")
    loaded = settings.load()
    assert (loaded.models.beam, loaded.models.threads, settings.models_folder()) == (4, None, tmp_path)
    assert pickle.loads(pickle.dumps(loaded)) == loaded


def test_an_error_does_not_quote_a_secret(monkeypatch):
    monkeypatch.setenv("DRAGOMAN_SERVICES__LLM__KEY", "top secret")
    with pytest.raises(SettingsError, match=r"services\.llm\.key") as error:
        settings.load()
    assert "top secret" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[models]\nmemory = 2048", "give a unit"),
        ("[services.a]\nseconds = 1", "services.a: give either use or python"),
        ("[profiles.a]\ntranslater = 'b'", "did you mean translator?"),
    ],
)
def test_a_mistake_in_a_table_is_named(file, text, message):
    file.write_text(text)
    with pytest.raises(SettingsError, match=message):
        settings.load(file)
