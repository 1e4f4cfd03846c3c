"""chrF, BLEU, TER and the F-measure, with sacreBLEU's defaults.

chrF is kept as counts for each sentence. The score of any part of a test, or of a resample, is then a sum.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.ter import TER

from dragoman.evaluation.edits import edits
from dragoman.evaluation.words import spaced
from dragoman.languages import base

# Its last two axes are the length of an n-gram, and its count in the output, the reference and both.
NgramCounts = NDArray[np.float64]

_ORDER, _BETA = 6, 2
# sacreBLEU's own choice for Japanese and Korean needs MeCab, and it has none for the rest.
_TOKENIZERS = {
    **dict.fromkeys(("zh", "yue"), "zh"),
    **dict.fromkeys(("ja", "ko", "th", "lo", "km", "my", "bo", "dz"), "char"),
}
# In words. sacreBLEU's search for moved phrases can take seconds for each longer segment.
_LONGEST_ORDINARY = 80


def chrf_counts(references: Sequence[str], outputs: Sequence[str]) -> NgramCounts:
    """A row for each sentence."""
    counts = np.zeros((len(references), _ORDER, 3))
    for row, reference, output in zip(counts, references, outputs, strict=True):
        reference, output = "".join(reference.split()), "".join(output.split())
        for length in range(1, min(_ORDER, len(reference)) + 1):
            wanted, given = _ngrams(reference, length), _ngrams(output, length)
            row[length - 1] = given.total(), wanted.total(), (wanted & given).total()
    return counts


def chrf_of_rows(counts: NgramCounts) -> NDArray[np.float64]:
    given, wanted, shared = counts[..., 0], counts[..., 1], counts[..., 2]
    orders = np.maximum(((given > 0) & (wanted > 0)).sum(axis=-1), 1)
    precision = (shared / np.maximum(given, 1)).sum(axis=-1) / orders
    recall = (shared / np.maximum(wanted, 1)).sum(axis=-1) / orders
    weighted = np.maximum(_BETA**2 * precision + recall, 1e-16)
    return np.asarray(100 * (1 + _BETA**2) * precision * recall / weighted)


def chrf(counts: NgramCounts) -> float:
    """The score of these sentences together."""
    return float(chrf_of_rows(counts.sum(axis=0)))


def tokenizer_for(language: str) -> str:
    return _TOKENIZERS.get(base(language), "13a")


def bleu_and_f_measure(
    references: Sequence[str], outputs: Sequence[str], language: str
) -> tuple[float, float]:
    """The F-measure is the harmonic mean of the precision and the recall of BLEU's single words."""
    # Without `force`, outputs that end in " ." are logged as a mistake.
    bleu = BLEU(tokenize=tokenizer_for(language), force=True).corpus_score(outputs, [references])
    return min(bleu.score, 100.0), 200 * bleu.counts[0] / max(bleu.sys_len + bleu.ref_len, 1)


def ter(references: Sequence[str], outputs: Sequence[str], language: str) -> float:
    """Edits for each 100 words of the references. In a script with no spaces, each character is a word."""
    is_spaced = tokenizer_for(language) == "13a"
    metric, count, length = TER(), 0.0, 0
    for reference, output in zip(references, outputs, strict=True):
        wanted, given = (
            (text if is_spaced else spaced(text)).lower().split() for text in (reference, output)
        )
        if is_spaced and max(len(wanted), len(given)) <= _LONGEST_ORDINARY:
            count += metric.sentence_score(output, [reference]).num_edits
        else:
            count += edits(given, wanted)
        length += len(wanted)
    return 100 * count / length if length else 100.0 * bool(count)


def _ngrams(text: str, length: int) -> Counter[str]:
    return Counter([text[start : start + length] for start in range(len(text) - length + 1)])
