from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from yourcall import Invalid
from yourcall.access.preferences import time_zone_named
from yourcall.model import cron, recurrence
from yourcall.model.clock import from_iso, iso, millis
from yourcall.model.recurrence import Recurrence
from yourcall.story import schedules
from yourcall.story.catalogue import Words

MINUTE = timedelta(minutes=1)
NOW = from_iso("2027-01-01T00:00Z")


def first_moments_at_or_past(zone, hour, minute, begin, end):
    """For each day, the first minute at which a clock in that zone shows this time or a later."""
    moments, at = {}, begin
    while at < end:
        local = at.astimezone(ZoneInfo(zone))
        if (local.hour, local.minute) >= (hour, minute):
            moments.setdefault(local.date(), millis(at.timestamp()))
        at += MINUTE
    return [each for each in moments.values() if each > millis(begin.timestamp())]


@pytest.mark.parametrize(
    ("zone", "day", "hour", "minute"),
    [
        ("Europe/Berlin", "2027-03-28", 2, 30),
        ("Europe/Berlin", "2027-10-31", 2, 30),
        ("America/New_York", "2027-03-14", 2, 0),
        ("America/New_York", "2027-11-07", 1, 30),
        ("America/Santiago", "2027-09-05", 0, 0),  # midnight is skipped
        ("America/Santiago", "2027-04-04", 23, 30),
        ("Australia/Lord_Howe", "2027-10-03", 2, 15),  # by half an hour
        ("Australia/Lord_Howe", "2027-04-04", 1, 45),
    ],
)
def test_a_time_of_day_comes_once_a_day_across_a_clock_change(zone, day, hour, minute):
    begin = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=2)
    end = begin + timedelta(days=5)
    expected = first_moments_at_or_past(zone, hour, minute, begin, end)
    for after in range(millis(begin.timestamp()), expected[-2], millis(20 * 60)):
        times = cron.times_after(f"{minute} {hour} * * *", zone, after)
        found = [*takewhile(lambda at: at <= expected[-1], times)]
        assert found == [at for at in expected if at > after], iso(after)


def test_every_hour_follows_the_clock_as_it_runs():
    times = cron.times_after("0 * * * *", "Europe/Berlin", from_iso("2027-10-30T23:30Z"))
    assert [iso(at)[11:16] for at in islice(times, 3)] == ["00:00", "01:00", "02:00"]


@pytest.mark.parametrize(
    "text",
    ["", "every monday", "0 9 * *", "0 0 9 * * 1", "60 9 * * *", "0 9 30 2 *", "*/0 * * * *"],
)
def test_an_expression_that_cannot_run_is_refused(text):
    with pytest.raises(Invalid, match="0 9 \\* \\* MON"):
        cron.checked(text, NOW)


@pytest.mark.parametrize(
    ("text", "english", "chinese"),
    [
        (" 0  9 * * mon\r\n", "Every Monday at 09:00", "每周一 09:00"),
        ("30 7 * * 0, 4", "Every Thursday, Sunday at 07:30", "每周四、周日 07:30"),
        ("0 9 * * 1-5", "Monday to Friday at 09:00", "周一至周五 09:00"),
        ("@Daily", "Every day at 00:00", "每天 00:00"),
        ("0 18 L * *", "On the last day of every month at 18:00", "每月最后一天 18:00"),
        ("0 9 15 * *", "On day 15 of every month at 09:00", "每月 15 日 09:00"),
        ("0 9 15 * 1", "Custom times: 0 9 15 * 1", "自定义时间：0 9 15 * 1"),
        ("0 9 * * 1#2", "Custom times: 0 9 * * 1#2", "自定义时间：0 9 * * 1#2"),
    ],
)
def test_an_expression_is_told_in_words_only_if_they_are_exact(text, english, chinese):
    expression = cron.checked(text, NOW)
    assert [schedules.timetable(Words(it), expression) for it in ("en", "zh")] == [english, chinese]
    if simple := recurrence.of_cron(expression):
        ahead = ([*islice(cron.times_after(c, "UTC", NOW), 9)] for c in (expression, simple.cron()))
        assert next(ahead) == next(ahead)


def test_a_time_of_day_is_read_as_people_write_it():
    written = ["9", "09:00", "9.30", "21：30", "9:30 PM", "12am", "12 p.m.", "09:00:00"]
    read = [Recurrence("day", *recurrence.time_of_day(each)).time for each in written]
    assert read == ["09:00", "09:00", "09:30", "21:30", "21:30", "00:00", "12:00", "09:00"]
    for text in ("", "24:00", "9:5", "13pm", "930"):
        with pytest.raises(Invalid):
            recurrence.time_of_day(text)


def test_a_city_names_its_time_zone():
    assert [*map(time_zone_named, ("new york", "北京"))] == ["America/New_York", "Asia/Shanghai"]
    with pytest.raises(Invalid):  # `Etc/GMT+8` is eight hours behind
        time_zone_named("GMT+8")
