"""Run the benchmarks, all or those named, and write their tables and plots into docs/performance.md.

Nothing else should run meanwhile. Each is written as soon as it ends, so a run can be stopped at any time.
"""

import argparse
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import psutil
from report import MISSED

from dragoman.models.hardware import cores

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/performance.md"
# A block of the page is its benchmark's command, and all that this printed.
BLOCK = re.compile(
    r"^<!-- benchmarks/(?P<name>\w+)\.py(?P<options>[^>\n]*) -->\n.*?^<!-- end -->$", re.M | re.S
)
EXTENSIONS = {"amx_int8": "AMX", "avx512_vnni": "AVX-512 VNNI", "avx_vnni": "AVX VNNI", "avx2": "AVX2"}


def hardware() -> str:
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    facts = dict(re.findall(r"^(model name|cpu family|flags)\s*: (.*)", described, re.M))
    name = facts.get("model name") or platform.processor() or platform.machine()
    family = [f"family {facts['cpu family']}"] if "cpu family" in facts else []
    best = [label for flag, label in EXTENSIONS.items() if flag in facts.get("flags", "").split()][:1]
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GB"
    return f"{cores()} cores of {name} ({', '.join([*family, *best, memory])})"


def filled(page: str, name: str, printed: str, seconds: float) -> str:
    """The page with one benchmark's block replaced."""

    def block(found: re.Match[str]) -> str:
        if found["name"] != name:
            return found[0]
        command = f"benchmarks/{name}.py{found['options']}"
        took = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} minutes"
        libraries = f"CTranslate2 {version('ctranslate2')}, ONNX Runtime {version('onnxruntime')}"
        method = f"`{command}`: {took} on {hardware()}, {libraries}."
        return f"<!-- {command} -->\n\n{printed.strip()}\n\n<sub>{method}</sub>\n\n<!-- end -->"

    return BLOCK.sub(block, page)


def measure(name: str, options: str, data: Path, page: Path) -> int:
    """One that breaks leaves its old figures in place."""
    arguments = [str(data) if word == "DIR" else word for word in options.split()]
    print(f"## {name}\n", flush=True)
    start = time.monotonic()
    done = subprocess.run(
        [sys.executable, f"benchmarks/{name}.py", *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    print(done.stdout, flush=True)
    if done.returncode in (0, MISSED):
        page.write_text(filled(page.read_text(), name, done.stdout, time.monotonic() - start))
    return done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--page", type=Path, default=PAGE, metavar="FILE", help="a copy to write instead")
    arguments = parser.parse_args()
    known = {found["name"]: found["options"] for found in BLOCK.finditer(arguments.page.read_text())}
    if unknown := set(arguments.names) - known.keys():
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    ends = {
        name: measure(name, known[name], arguments.data.resolve(), arguments.page)
        for name in arguments.names or known
    }
    for name, status in ends.items():
        print(f"{name}: {({0: 'reached its targets', MISSED: 'missed a target'}).get(status, 'broke')}")
    sys.exit(any(ends.values()))


if __name__ == "__main__":
    main()
