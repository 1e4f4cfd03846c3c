"""Firefox's translation models: small Marian students with a recurrent decoder, in Mozilla's own files."""

import fnmatch
import gzip
import re
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dragoman.models.backends.added_tokens import AddedTokens
from dragoman.models.backends.guided_translator import GuidedTranslator
from dragoman.models.backends.seq2seq import Example, Seq2SeqModel
from dragoman.models.backends.vocabulary import END, Side, read_pieces
from dragoman.models.decoder.search import Shortlist
from dragoman.models.decoder.weights import Transformer
from dragoman.models.failures import Unusable
from dragoman.models.families import firefox_file, firefox_writer
from dragoman.models.hardware import Hardware
from dragoman.models.model import InPlace, Sizing, ToInstall
from dragoman.models.storage import mozilla
from dragoman.models.storage.files import Files, LocalFiles
from dragoman.models.storage.folder import StagingFolder
from dragoman.models.tasks import Sentence

_NAME = re.compile(r"firefox-(?P<pair>[a-z]{2,3}(_[a-z]+)?-[a-z]{2,3}(_[a-z]+)?)")
_MODEL, _SHORTLIST = "model.*.bin", "lex.*.bin"
_SHARED, _SPLIT = ("vocab.*.spm",), ("srcvocab.*.spm", "trgvocab.*.spm")
# In bytes, unpacked. The largest published file has 60 MB.
LARGEST = 500 << 20


class Firefox(Seq2SeqModel):
    family = "firefox"
    known_by = f"{_MODEL} and {_SHARED[0]}"
    guided = True
    learning_rate = 0.005
    end = (END,)

    @classmethod
    def by_name(cls, name: str) -> ToInstall | None:
        """`firefox-en-de` is what Mozilla has released for that pair."""
        named = _NAME.fullmatch(name)
        return ToInstall(name, partial(cls._download, named["pair"])) if named else None

    @classmethod
    def _download(cls, pair: str, stage: StagingFolder) -> str:
        cls.install(LocalFiles(mozilla.download(pair, stage)), stage)
        return cls.family

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        names = [file.name for file in path.glob("*")]
        is_unpacked = all(fnmatch.filter(names, each) for each in (_MODEL, "*vocab.*.spm"))
        return InPlace(path.name, cls.family, path) if is_unpacked else None

    @classmethod
    def recognises(cls, files: Files) -> bool:
        return bool(files.matching(f"{_MODEL}.gz"))

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        """From files as Mozilla serves them, in gzip."""
        for pattern in (_MODEL, _SHORTLIST, *_SHARED, *_SPLIT):
            for file in files.matching(pattern):
                files.place(file, stage.model)
            for file in files.matching(f"{pattern}.gz"):
                unpack(file, stage.model / file.stem)

    def check(self) -> None:
        for pattern in (_MODEL, *self._vocabularies):
            self._only(pattern)

    @property
    def tokenizers(self) -> tuple[Path, Path]:
        return self._only(self._vocabularies[0]), self._only(self._vocabularies[-1])

    def tokens(self, side: Side) -> list[str]:
        processor = read_pieces(self.tokenizers[side == "target"])
        return list(processor.id_to_piece(list(range(len(processor)))))

    @property
    def beam(self) -> int:
        """They learnt from their teachers' best translations, and so gain little from a beam."""
        return self.settings.beam or 1

    def longest_output(self, source_tokens: int) -> int:
        return 2 * source_tokens + 12

    def shortlist(self, target: str) -> Shortlist | None:
        """A shortlist sometimes lacks the right word, so the best quality does without."""
        if self.settings.quality == "best" or not any(self.path.glob(_SHORTLIST)):
            return None
        return firefox_file.read_shortlist(self._only(_SHORTLIST), self._sizes, self.vocabulary.copied)

    def transformer(self) -> Transformer:
        return self.matched(firefox_file.read_transformer(self._only(_MODEL)))

    def save(self, folder: Path, weights: Transformer, added: AddedTokens) -> None:
        file = self._only(_MODEL)
        (folder / file.name).write_bytes(firefox_writer.with_weights(file, weights))
        self.save_tokenizers(folder, added)

    def save_shortlist(self, folder: Path, examples: Sequence[Example]) -> None:
        if any(self.path.glob(_SHORTLIST)):
            file = self._only(_SHORTLIST)
            first, lists = firefox_file.read_lists(file, self._sizes)
            known = firefox_file.read_shortlist(file, self._sizes, self.vocabulary.copied)
            added = firefox_writer.lacking(known, examples)
            longer = [[*own.tolist(), *sorted(added.get(token, ()))] for token, own in enumerate(lists)]
            (folder / file.name).write_bytes(firefox_writer.shortlist(longer, first))

    def load(self, hardware: Hardware) -> GuidedTranslator:
        return GuidedTranslator(self, hardware)

    def sizing(self, hardware: Hardware, *, bulk: bool) -> Sizing[Sentence]:
        """It runs on the CPU whatever else there is, since CTranslate2 lacks its kind of decoder."""
        return super().sizing(Hardware(threads=hardware.threads, shared=hardware.shared), bulk=bulk)

    @property
    def _sizes(self) -> tuple[int, int]:
        return len(self.vocabulary.source.tokens), len(self.vocabulary.target.tokens)

    @property
    def _vocabularies(self) -> tuple[str, ...]:
        return _SPLIT if any(file for each in _SPLIT for file in self.path.glob(each)) else _SHARED

    def _only(self, pattern: str) -> Path:
        found = sorted(self.path.glob(pattern))
        if len(found) != 1:
            raise Unusable(f"it has {'more than one' if found else 'no'} {pattern}")
        return found[0]


def unpack(packed: Path, file: Path) -> None:
    try:
        with gzip.open(packed) as source, file.open("wb") as output:
            while chunk := source.read(1 << 20):
                output.write(chunk)
                if output.tell() > LARGEST:
                    raise Unusable(f"its {packed.name} unpacks to more than {LARGEST >> 20} MB")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Unusable(f"its {packed.name} is damaged") from None
