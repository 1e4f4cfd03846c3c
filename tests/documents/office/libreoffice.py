"""Office files as LibreOffice makes them, and zip files taken apart and put together."""

import io
import subprocess
import zipfile
from pathlib import Path

from tests.support.paths import SAMPLES

SOURCES = {"fodt": ["odt", "docx", "epub"], "fodp": ["odp", "pptx"], "fods": ["ods", "xlsx"]}

_made = {}
# LibreOffice takes seconds to make a profile, so the first one serves the whole process.
_profiles = []


def made(folder):
    """A sample of each format, by its extension. Only a process's first call makes them, so change none."""
    if not _made:
        _made.update(
            {
                extension: convert([SAMPLES / f"sample.{source}"], extension, folder)[0]
                for source, extensions in SOURCES.items()
                for extension in extensions
            }
        )
    return dict(_made)


def convert(paths, extension, folder):
    """The new files, in order. Their stems must differ. A filter may follow the extension, after a colon."""
    _profiles.append(Path(folder).resolve() / ".libreoffice")
    command = [
        "soffice",
        f"-env:UserInstallation={_profiles[0].as_uri()}",
        "--headless",
        "--convert-to",
        extension,
    ]
    done = subprocess.run([*command, "--outdir", folder, *paths], capture_output=True, text=True, timeout=300)
    results = [Path(folder) / f"{Path(path).stem}.{extension.partition(':')[0]}" for path in paths]
    # LibreOffice exits with 0 when it cannot load a file.
    assert all(result.exists() for result in results), done.stdout + done.stderr
    return results


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(contents, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return file.getvalue()


def saved(thing):
    """The bytes of what python-docx, python-pptx or openpyxl has built."""
    thing.save(file := io.BytesIO())
    return file.getvalue()
