"""Kokoro as a folder. Some mirrors of the hub lack its voices, so they come from its maker's npm package."""

import shutil
import subprocess
import tarfile
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download

from dragoman.models.families.kokoro import REPOSITORY
from dragoman.settings import models_folder

PACKAGE = "kokoro-js@1.2.1"


def folder() -> Path:
    """It is made once, and kept beside the models."""
    home = models_folder() / "kokoro-for-tests"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if not (home / "config.json").exists():
            packing = [shutil.which("npm") or "npm", "pack", "--silent", "--ignore-scripts", PACKAGE]
            archive = home / subprocess.check_output(packing, cwd=home, text=True, timeout=60).strip()
            with tarfile.open(archive) as package:
                for member in package:
                    if member.name.endswith(".bin"):
                        (home / Path(member.name).name).write_bytes(package.extractfile(member).read())
            archive.unlink()
            for name in ("onnx/model_quantized.onnx", "tokenizer.json", "config.json"):
                hf_hub_download(REPOSITORY, name, local_dir=home)
    return home
