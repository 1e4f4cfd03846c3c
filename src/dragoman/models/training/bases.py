"""Which models can be trained, and what that takes."""

from dragoman import languages
from dragoman.errors import InputError
from dragoman.models import catalogue, probes
from dragoman.models.backends.ctranslate2_file import Unsupported
from dragoman.models.backends.seq2seq import Seq2SeqModel
from dragoman.models.failures import Unusable
from dragoman.models.hardware import Hardware
from dragoman.models.model import MEGABYTE, AnyModel
from dragoman.models.need import Need
from dragoman.models.tasks import Sentence

# PyTorch and a batch's scores; then for each byte of weights, their floats, changes and activations.
_FIXED_MEMORY, _PER_BYTE = 1000 * MEGABYTE, 10
# The base with its new tokens, the result, its archive and a checkpoint; and the database's copy.
_COPIES_ON_DISK = 5


def trainable(model: AnyModel) -> Seq2SeqModel:
    try:
        if isinstance(model, Seq2SeqModel) and model.learning_rate and model.transformer():
            return model
    except Unsupported:
        raise InputError(f"{model.name} has layers that cannot be trained here; name another base") from None
    raise InputError(f"{model.name} is a {model.family} model, which cannot be trained; name another base")


def is_listed(name: str, need: Need) -> bool:
    """Whether the catalogue has it for this pair. A tenant must not make a server fetch any other."""
    return name in catalogue.entries() and catalogue.may_serve(name, need)


def memory_for(model: AnyModel) -> int:
    return _FIXED_MEMORY + _PER_BYTE * model.weights


def disk_for(model: AnyModel) -> int:
    return _COPIES_ON_DISK * model.weights


def try_out(model: Seq2SeqModel) -> None:
    """Raise unless a trained model loads and runs. How well it translates is for its report to say."""
    if any(languages.normalize(code) != code for code in model.pair):
        raise Unusable("its languages are not codes")
    trainable(model).load(Hardware())([Sentence(probes.sentence(model.pair[0]), *model.pair)])
