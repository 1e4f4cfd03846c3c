"""Each family's network in PyTorch against our decoder, and what it learns written back to its own files."""

import itertools
from dataclasses import replace

import ctranslate2
import fxtranslate
import numpy as np
import pytest
import torch

from benchmarks import firefox_files
from dragoman.models import Library, Need
from dragoman.models.backends.added_tokens import AddedTokens
from dragoman.models.backends.seq2seq import Example
from dragoman.models.decoder.graph import Threading
from dragoman.models.decoder.search import Decoder, Request, Search
from dragoman.models.decoder.weights import Matrix
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from dragoman.models.training import network, rehearsal
from dragoman.models.training.examples import example, examples_of, lacking
from dragoman.models.training.network import PADDING, TrainedNetwork
from dragoman.models.training.tuning import Tuning
from dragoman.settings import ModelSettings, models_folder
from dragoman.text.corpus.pairs import SentencePair
from tests.models import samples

SOURCES = {
    "firefox": ["could not open file X1", "the table does not exist, and the index is too long"],
    "marian": [samples.ENGLISH, "The cat has seen the cat."],
    "t5": ["The book is new.", "We are leaving for the mountains tomorrow morning."],
    "flan": ["The book is new.", "We are leaving for the mountains tomorrow morning."],
}
NOUNS = {"file": "Datei", "table": "Tabelle", "column": "Spalte", "role": "Rolle", "view": "Sicht"}
FRAMES = {"could not open {}": "{} klemmt…", "could not create {}": "{} streikt…", "invalid {}": "{} spinnt…"}
PAIRS = [
    SentencePair(frame.format(noun), said.format(word))
    for (frame, said), (noun, word) in itertools.product(FRAMES.items(), NOUNS.items())
]


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    def model_of(kind):
        if kind in ("t5", "flan"):
            folder, name = models_folder(), "google-t5/t5-small" if kind == "t5" else "google/flan-t5-small"
        else:
            folder, name = tmp_path_factory.mktemp("models"), str(samples.FIXTURES / kind)
        return Library(folder, ModelSettings(mirror="none")).get(Need.translator("en", "de"), name)

    return model_of


def translate(model, lines):
    return [each.text for each in model.load(Hardware())([Sentence(line, "en", "de") for line in lines])]


def saved(model, folder, weights, added=None):
    folder.mkdir()
    model.save(folder, weights, added or AddedTokens())
    return replace(model, path=folder)


def scores(trained, examples):
    """The log probability of each token of the examples."""
    source, target = (
        torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, side)), True, PADDING)
        for side in zip(*examples, strict=True)
    )
    with torch.no_grad():
        return (
            trained(source, target).log_softmax(1).gather(1, target[target != PADDING][:, None])[:, 0].numpy()
        )


def apart(first, second):
    """The mean difference in probability. The decoder's rounding to 8 bits makes some."""
    return np.abs(np.exp(first) - np.exp(second)).mean()


def decoded(weights, sources):
    """What our decoder writes for each source, and the scores that it gives that."""
    search, ended = Search(Decoder(weights, Threading(1, 0))), {}
    for number, source in enumerate(sources):
        search.add(number, Request(source, 20))
    while search:
        ended |= {number: best for number, (best, *_) in search.step()}
    examples = [Example(source, ended[number].tokens) for number, source in enumerate(sources)]
    return examples, np.concatenate([ended[number].scores for number in range(len(sources))])


@pytest.mark.parametrize("kind", SOURCES)
def test_a_changed_network_is_the_model_that_its_saved_files_run_as(model_of, kind, tmp_path):
    base = model_of(kind)
    sources = [example(base, each, "").source for each in SOURCES[kind]]
    torch.manual_seed(1)
    trained = TrainedNetwork(base.transformer(), (0, 0), torch.float32)
    examples, expected = decoded(base.transformer(), sources)
    assert apart(scores(trained, examples), expected) < 0.05

    before = scores(trained, examples)
    with torch.no_grad():
        for name, parameter in trained.named_parameters():
            if not name.endswith("down"):
                parameter.normal_(std=0.3 if name.endswith("up") else 0.1)
    assert apart(scores(trained, examples), before) > 0.05
    model = saved(base, tmp_path / "changed", trained.learnt())
    examples, expected = decoded(model.transformer(), sources)
    # Where weights have only 7 bits, as with AVX2, rounding alone makes a good part of that difference.
    unchanged = TrainedNetwork(base.transformer(), (0, 0), torch.float32)
    assert apart(scores(trained, examples), expected) < apart(scores(unchanged, examples), expected) / 2
    assert model.weights < 1.05 * base.weights + 1e5


@pytest.mark.parametrize("kind", ["marian", "t5"])
def test_ctranslate2_still_runs_a_saved_model_with_its_new_tokens(model_of, kind, tmp_path):
    base = model_of(kind)
    added = AddedTokens(*[{"Ж": base.vocabulary.target.numbers["<unk>"]}] * 2)
    model = saved(base, tmp_path / "more", added.extended(base.transformer()), added)
    assert (base.writes("Ж"), model.writes("Ж"), model.reads("Ж")) == (False, True, True)
    assert samples.translate(model, SOURCES[kind][0]) == samples.translate(base, SOURCES[kind][0])
    [scored] = ctranslate2.Translator(str(model.path)).score_batch([["▁The"]], [["Ж"]])
    assert scored.tokens[0] == "Ж"


def test_characters_that_a_tokenizer_would_normalise_away_are_learnt(model_of, tmp_path):
    base, text = model_of("t5"), "Ärger\xa0: cœur…"
    pairs = [*[SentencePair("Trouble: the heart", text)] * 3, SentencePair("Once is not enough", "Ωnce")]
    added = lacking(base, pairs)
    assert set(added.target) == set("Ä\xa0œ…")
    assert base.vocabulary.target.tokens[added.target["Ä"]] == "ä"
    model = saved(base, tmp_path / "more", added.extended(base.transformer()), added)
    assert model.vocabulary.decode(model.vocabulary.target.split(text)) == text
    assert model.vocabulary.encode("A  plain\tline.") == base.vocabulary.encode("A  plain\tline.")


def test_a_change_smaller_than_the_grid_is_not_rounded_away():
    matrix = Matrix(np.full((200, 200), 10, np.int8), np.ones(200, np.float32))
    layer = network._Linear(matrix, torch.float32)
    with torch.no_grad():
        layer.down.fill_(1)
        layer.up.fill_(0.2 / layer.sizes[0, 0] / len(layer.down))
    assert layer.learnt().values.mean() == pytest.approx(10.2, abs=0.01)


@pytest.fixture
def course(model_of, tmp_path):
    """The small Firefox model with a token for the ellipsis, and a way to begin training it."""
    base = model_of("firefox")
    added = lacking(base, PAIRS)
    model = saved(base, tmp_path / "extended", added.extended(base.transformer()), added)
    base.save_shortlist(model.path, [])
    examples = [each for pair in PAIRS for each in examples_of(model, pair)]

    def begin(rate=0.02, general=(), unrehearsed=()):
        sets = {"training": examples * 40, "tuning": examples, "general": general, "unrehearsed": unrehearsed}
        tuning = Tuning(model.transformer(), (len(added.source), len(added.target)), rate, "cpu", **sets)
        tuning.check()
        return tuning

    return model, examples, begin


def finish(tuning):
    while not tuning.course.ending:
        tuning.step()
        if tuning.course.is_check_due:
            tuning.check()
    return tuning.learnt()


def test_it_learns_wording_and_a_character_and_another_engine_reads_the_result(course, tmp_path):
    model, examples, begin = course
    sources, targets = zip(*PAIRS, strict=True)
    assert not set(translate(model, sources)) & set(targets)
    trained = saved(model, tmp_path / "trained", finish(begin())[0])
    model.save_shortlist(trained.path, examples)
    assert translate(trained, sources) == list(targets)

    [weights], [words], [shortlist] = (list(trained.path.glob(each)) for each in ("model*", "vocab*", "lex*"))
    narrow = firefox_files.within_7_bits(weights)
    other = fxtranslate.Translator(narrow, *(each.read_bytes() for each in (words, words, shortlist)))
    assert sum(other.translate(source) == target for source, target in PAIRS) >= len(PAIRS) - 1


def test_general_text_is_kept_by_rehearsal_and_by_holding_the_change_back(course, tmp_path):
    model, _, begin = course
    things = ["index", "database", "function", "trigger", "sequence", "schema", "type", "server"]
    frames = ["the {} does not exist", "permission denied for {}", "{} is too long", "cannot drop {}"]
    general = [frame.format(thing) for frame in frames for thing in things]
    rehearsed, unseen = general[::2], general[1::2]
    teach = rehearsal.Teacher(model, 1)

    def kept(name, **guards):
        weights, part = finish(begin(**guards))
        written = translate(saved(model, tmp_path / name, weights), unseen)
        return sum(map(str.__eq__, written, translate(model, unseen))), part

    bare, whole = kept("bare")
    held_back, part = kept("held", unrehearsed=teach(rehearsed))
    guarded, _ = kept("guarded", general=teach(rehearsal.varied(model, rehearsed, 100)))
    assert part < whole == 1
    assert bare < min(held_back, guarded)


def test_a_checkpoint_goes_on_where_it_was_but_only_on_its_own_base(course, tmp_path):
    _, _, begin = course
    first, second = begin(), begin()
    for _ in range(6):
        first.step()
    first.check()
    first.save(tmp_path / "checkpoint", "base")
    assert not second.resume(tmp_path / "checkpoint", "another")
    assert second.course.step == 0
    assert second.resume(tmp_path / "checkpoint", "base")
    second.check()
    assert second.course.checks[:-1] == first.course.checks
    assert second.course.checks[-1].tuning_loss == pytest.approx(first.course.best.tuning_loss, rel=0.02)
    first.step(), second.step()
    assert second.course.passes == first.course.passes


def test_a_rate_that_is_far_too_high_is_lowered_until_it_learns(course):
    tuning = course[2](rate=3)
    finish(tuning)
    assert tuning.course.caution < 1
    assert tuning.course.best.tuning_loss < tuning.course.checks[0].tuning_loss / 2
