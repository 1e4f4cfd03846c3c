import time
from email.utils import formatdate

import pytest

from dragoman.timestamps import retry_after

NOW = "Sun, 06 Nov 1994 08:00:00 GMT"


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("1.5", 1.5),
        ("Sun, 06 Nov 1994 09:00:00 GMT", 3600),
        ("Sunday, 06-Nov-94 09:00:00 GMT", 3600),
        ("Sun Nov  6 09:00:00 1994", 3600),
        ("Sun, 06 Nov 1994 07:00:00 GMT", 0),
        ("-3", 0),
        ("nan", 0),
        ("soon", 0),
        ("", 0),
    ],
)
def test_retry_after_in_every_form(value, seconds):
    assert retry_after({"retry-after": value, "date": NOW}) == seconds


@pytest.mark.parametrize("headers", [{}, {"date": "today"}])
def test_without_the_senders_clock_a_date_is_read_by_ours(headers):
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    assert retry_after({"retry-after": tomorrow, **headers}) == pytest.approx(86_400, rel=0.01)
