"""What the commands print."""

import pytest

from dragoman.cli.display.terminal import Terminal
from dragoman.timestamps import duration


def test_a_table_keeps_each_row_on_a_line_and_lets_no_escape_through(capsys):
    Terminal().records([{"id": "a\x1b[2J\nb\udcff", "failed": 0, "eta": None}])
    assert capsys.readouterr().out.splitlines() == ["ID        FAILED  ETA", "a [2J b?  0       -"]


def test_an_empty_table_is_a_notice_that_stays_out_of_a_pipe(capsys):
    Terminal().records([], if_empty="There are none")
    assert capsys.readouterr() == ("", "There are none\n")


@pytest.mark.parametrize(("seconds", "shown"), [(0, "0:00:00"), (59.6, "0:01:00"), (90_061, "25:01:01")])
def test_a_duration_is_rounded_to_the_second(seconds, shown):
    assert duration(seconds) == shown
