import pytest

from dragoman.text.numbers import separators


@pytest.mark.parametrize(
    ("original", "translation", "corrected"),
    [
        ("It costs 15.75.", "Es kostet 15, 75.", "Es kostet 15,75."),
        ("All 10,000 men", "Alle 10, 000 Mann", "Alle 10.000 Mann"),
        ("Rooms 15 and 75", "Die Räume 15, 75", "Die Räume 15, 75"),
        ("Rooms 1, 5 are 1.5 m apart", "Die Räume 1, 5 sind 1,5 m weit", "Die Räume 1, 5 sind 1,5 m weit"),
    ],
)
def test_a_number_that_a_model_has_split_is_closed_up(original, translation, corrected):
    assert separators.corrected(translation, original, ("en", "de")) == corrected
