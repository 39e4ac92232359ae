from datetime import datetime
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hatstand.errors import Invalid
from hatstand.schedules.timing import Timing

BERLIN = ZoneInfo("Europe/Berlin")


def next_times(timing, after, count):
    times = timing.times(datetime.fromisoformat(after).timestamp(), BERLIN)
    return [f"{datetime.fromtimestamp(t, BERLIN):%d %H:%M%z}" for t in islice(times, count)]


def test_a_nightly_job_runs_once_on_the_nights_that_clocks_change():
    nightly = Timing.parse("cron", "30 2 * * *")
    assert next_times(nightly, "2030-03-30T12:00+01", 2) == ["31 03:00+0200", "01 02:30+0200"]
    assert next_times(nightly, "2030-10-26T12:00+02", 2) == ["27 02:30+0200", "28 02:30+0100"]
    assert next_times(nightly, "2030-10-27T02:10+01", 1) == ["28 02:30+0100"]


def test_a_single_time_without_an_offset_is_in_the_profiles_zone():
    once = Timing.parse("once", run_at="2030-07-01 09:00")
    assert next_times(once, "2030-01-01T00:00Z", 2) == ["01 09:00+0200"]
    assert next_times(once, "2030-07-01T07:00Z", 2) == []


@pytest.mark.parametrize(
    ("timing", "words"),
    [
        (Timing.parse("cron", " @Daily "), "At 00:00 every day"),
        (Timing.parse("interval", minutes=120), "Every 2 hours"),
        (Timing.parse("interval", minutes=90), "Every 90 minutes"),
        (Timing.parse("interval", minutes=1440), "Every day"),
        (Timing.parse("once", run_at="2035-03-01T09:00Z"), "Once, on 1 March 2035 at 10:00"),
    ],
)
def test_a_timing_is_described_in_words(timing, words):
    assert timing.describe(BERLIN) == words


@pytest.mark.parametrize("expr", ["", "* * * * * *", "0 0 30 2 *", "61 * * * *", "@reboot"])
def test_an_impossible_expression_is_refused(expr):
    with pytest.raises(Invalid, match="cron expression"):
        Timing.parse("cron", expr)


FIELD = st.sampled_from(
    ["*", "*/5", "2", "1-3", "0", "30", "L", "1#5", "MON", "*/0", "²", "5-1", ","]
)


@given(st.lists(FIELD, min_size=5, max_size=5), st.floats(1.7e9, 2e9))
def test_an_accepted_expression_has_words_and_rising_times(fields, after):
    try:
        timing = Timing.parse("cron", " ".join(fields))
    except Invalid:
        return
    assert timing.describe(BERLIN)
    assert all(a < b for a, b in pairwise([after, *islice(timing.times(after, BERLIN), 3)]))


@given(st.integers(1, 10_000), st.integers(0, 10**7))
def test_an_interval_keeps_in_step_however_much_was_missed(minutes, downtime):
    anchor, period = 1_700_000_000, minutes * 60
    following = next(
        Timing.parse("interval", minutes=minutes).times(anchor + downtime, BERLIN, anchor)
    )
    assert 0 < following - (anchor + downtime) <= period
    assert (following - anchor) % period == 0
