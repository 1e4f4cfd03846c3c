"""quickmt's models: CTranslate2 folders, with a SentencePiece model for each side or one for both."""

from pathlib import Path

from dragoman.models.backends.seq2seq import Seq2SeqModel
from dragoman.models.backends.vocabulary import token_files
from dragoman.models.model import InPlace
from dragoman.models.storage.files import Files, LocalFiles, read_table
from dragoman.models.storage.folder import StagingFolder

_SOURCE, _TARGET, _JOINT = "src.spm.model", "tgt.spm.model", "joint.spm.model"


class Quickmt(Seq2SeqModel):
    family = "quickmt"
    known_by = f"config.json, model.bin and {_JOINT} or {_SOURCE}"

    @property
    def tokenizers(self) -> tuple[Path, Path]:
        return _tokenizers(LocalFiles(self.path))

    @classmethod
    def recognises(cls, files: Files) -> bool:
        config = files.find("config.json")
        return bool(config and "model_type" not in read_table(config) and files.find(_JOINT, _SOURCE))

    @classmethod
    def in_place(cls, path: Path) -> InPlace | None:
        if not cls.recognises(files := LocalFiles(path)):
            return None
        _needed(files)
        return InPlace(path.name, cls.family, path)

    @classmethod
    def install(cls, files: Files, stage: StagingFolder) -> None:
        for file in _needed(files):
            files.place(file, stage.model)


def _tokenizers(files: Files) -> tuple[Path, Path]:
    source = files.required(_JOINT, _SOURCE)
    return source, source if source.name == _JOINT else files.required(_TARGET)


def _needed(files: Files) -> set[Path]:
    return {*_tokenizers(files), *token_files(files), *map(files.required, ("config.json", "model.bin"))}
