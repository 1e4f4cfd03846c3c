"""Every release's databases and files, as `store.py` left them, in the hands of today's server."""

import gzip
import json
from pathlib import Path

import pytest

from tests.releases import copies, trained, user_files, viewing
from tests.releases.engines import SETTINGS
from tests.server.running import Server

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/sqlite.json"))
assert RELEASES


def export_of(release):
    """The first release had no engines, and wrote no files that it read again."""
    file = release / trained.EXPORT
    return gzip.decompress(file.read_bytes()) if file.exists() else None


def as_far_as(recorded, found):
    """What was found, less the fields that have been added since the record was made."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        return {key: as_far_as(recorded[key], found[key]) for key in recorded if key in found}
    if isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        return list(map(as_far_as, recorded, found))
    return found


@pytest.mark.parametrize("kind", copies.FILES)
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_stored_database_is_whole_and_its_work_goes_on(release, kind, tmp_path, request):
    record = json.loads((release / f"{kind}.json").read_bytes())
    keys, file = record["keys"], (release / copies.FILES[kind]).read_bytes()
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    with viewing.listening() as hooks:
        url = copies.unpacked(kind, file, tmp_path, postgres, hooks)
        if export := export_of(release):
            copies.put_back(url, export)
        with Server(tmp_path, SETTINGS, url).running() as server:
            assert as_far_as(record["stored"], viewing.stored(server, keys)) == record["stored"]
            outcome = viewing.carry_on(server, keys, hooks)
    assert as_far_as(record["carried on"], outcome) == record["carried on"]
    assert "lease lapsed" in server.log
    assert "Traceback" not in server.log


@pytest.mark.parametrize("release", list(filter(export_of, RELEASES)), ids=lambda folder: folder.name)
def test_the_files_that_users_have_kept_are_read(release, tmp_path):
    record = json.loads((release / user_files.RECORD).read_bytes())
    assert user_files.used(record["kept"], tmp_path / "texts") == record["used"]
    user_files.check_export(export_of(release), tmp_path / "engine")
