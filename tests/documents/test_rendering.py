import io
from contextlib import closing
from dataclasses import replace

import pytest

from dragoman.documents.extraction import encoded
from dragoman.documents.formats import FORMATS
from dragoman.documents.rendering import Rendering, Translations
from dragoman.errors import Conflict
from tests.documents import kit


def test_equal_units_keep_their_own_translations_and_one_that_has_moved_finds_one():
    with closing(Translations()) as translations:
        for place, original, translation in [(0, "a", "first"), (1, "b", None), (2, "a", "second")]:
            translations.add(place, original, translation)
        assert [translations.find(each) for each in "aaabc"] == [
            ("first",),
            ("second",),
            ("first",),
            (None,),
            None,
        ]


def test_a_file_that_has_changed_since_it_was_read_is_not_passed_off_as_translated():
    rendering = Rendering(FORMATS["json"], kit.document('["old", "new", "new"]', output=io.BytesIO()), None)
    with closing(Translations()) as translations:
        translations.add(0, '"old"', '"alt"')
        assert [unit.text for unit in rendering.step(translations)] == ["new"]
    with pytest.raises(Conflict, match="does not read as it did"):
        rendering.finish()


def test_a_translation_that_cannot_be_used_is_warned_of():
    rendering = Rendering(FORMATS["json"], kit.document('["%s met %s"]', output=(file := io.BytesIO())), None)
    with closing(Translations()) as translations:
        [unit] = kit.units(FORMATS["json"].walk, '["%s met %s"]')
        translations.add(0, encoded(unit), encoded(replace(unit, text=kit.backwards(unit.text))))
        rendering.step(translations)
    assert (file.getvalue(), [each.code for each in rendering.warnings]) == (
        b'["%s met %s"]',
        ["message_kept"],
    )
