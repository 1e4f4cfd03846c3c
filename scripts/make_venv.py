"""Makes or refreshes .venv. It runs on whatever python3 there is, so it uses only the standard library."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

EXTRAS = {"run": "mic,postgres", "train": "mic,postgres,train", "dev": "mic,ocr,postgres,ray,train,dev"}


def works(*command: object) -> bool:
    try:
        return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0
    except OSError:
        return False


def main(root: Path, purpose: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Dragoman needs Python 3.11 or later, and python3 is {sys.version.split()[0]}")
    venv = root / ".venv"
    python = venv / "bin" / "python"
    wanted = f"{root}\n".encode() + b"".join(
        (root / n).read_bytes() for n in ("pyproject.toml", "constraints.txt")
    )

    # Two commands started together would otherwise install over each other.
    fcntl.flock(os.open(root, os.O_RDONLY), fcntl.LOCK_EX)
    stamp = venv / f"made-for-{purpose}"
    # A training asks only when it has found PyTorch missing.
    if purpose != "train" and python.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Setting up {venv}. This takes a minute or two, once.", flush=True)
    pip = [python, "-m", "pip"]
    if not works(*pip, "--version") and not works(sys.executable, "-m", "venv", "--clear", venv):
        # Debian packages the means to put pip into an environment apart from Python itself.
        pip = [sys.executable, "-m", "pip", "--python", python]
        if not (
            works(sys.executable, "-m", "venv", "--clear", "--without-pip", venv) and works(*pip, "--version")
        ):
            sys.exit(f"Cannot make {venv}. On Debian or Ubuntu: sudo apt install python3-venv")
    project = f"{root}[{EXTRAS[purpose]}]"
    install = [
        *pip,
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-c",
        "constraints.txt",
        "-e",
        project,
    ]
    if subprocess.run(list(map(str, install)), cwd=root).returncode:
        sys.exit("Installing Dragoman's dependencies failed. Check the network, then run this again")
    # pip leaves out an editable package, which PYTHONDONTWRITEBYTECODE would have compiled at every start.
    works(python, "-m", "compileall", root / "src")
    stamp.write_bytes(wanted)
    (venv / "made-for-run").write_bytes(wanted)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
