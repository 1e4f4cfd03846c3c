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


@pytest.mark.parametrize(
    ("original", "translation", "corrected"),
    [
        ("See 14 CFR 91.213.", "Siehe 14 CFR 91,213.", "Siehe 14 CFR 91.213."),
        (
            "14 CFR 91.213(d), 121.628, and 129.14",
            "14 CFR 91,213(d), 121,628 und 129,14",
            "14 CFR 91.213(d), 121.628 und 129.14",
        ),
        ("sections 2, 2.1 and 2.3", "Abschnitte 2, 2,1 und 2,3", "Abschnitte 2, 2.1 und 2.3"),
        ("§§ 4.1–4.5", "§§ 4,1–4,5", "§§ 4.1–4.5"),
        ("in paragraph 3.2", "in Absatz 3,2", "in Absatz 3.2"),
        ("In table 2.1, 3.5 tonnes", "In Tabelle 2,1 3,5 Tonnen", "In Tabelle 2.1 3,5 Tonnen"),
        ("In tables 1 and 2, 1.250 kg", "In Tabelle 1 und 2 1,250 kg", "In Tabelle 1 und 2 1,250 kg"),
    ],
)
def test_a_cited_number_keeps_its_point_and_an_amount_does_not(original, translation, corrected):
    assert separators.corrected(translation, original, ("en", "de")) == corrected
