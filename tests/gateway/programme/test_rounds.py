"""The rules alone, over weeks of a made-up clock."""

from datetime import UTC, date, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.outreach import rounds
from gateway.outreach.agenda import Conditions
from memory.call import Call
from memory.callers import Caller, Enrolment
from memory.person import Person
from tests.support.clock import at

HOURS = time(8), time(20)


def enrolled(moment, **fields):
    caller = Caller(
        id="may",
        phone="+12025550123",
        extension=None,
        user_id=None,
        created_at=moment,
        updated_at=moment,
    )
    may, usual = Person(caller=caller), {"timezone": "America/New_York", "consent": {}}
    may.enrol(Enrolment(**usual | fields), moment.astimezone(UTC))
    return may


def play(may, until, outcomes=("confirmed",), stops=(), countries=()):
    """Wakes her when she asks to be, or that much later. Returns when she was rung."""
    rung, stops = [], list(stops)
    while may.diary.wake_at and (moment := may.diary.wake_at) < until:
        moment += timedelta(minutes=stops.pop() if stops else 0)
        conditions = Conditions(moment, HOURS, countries)
        for attempt in may.diary.attempts_under_way():
            attempt.outcome = outcomes[(len(rung) - 1) % len(outcomes)]
            if attempt.outcome == "confirmed":
                rounds.roll_call.confirm(may, "answered", attempt.at, None)
                for dose in may.diary.doses:
                    dose.reminder = "heard"
        agenda = rounds.advance(may, conditions)
        if agenda.wants:
            who = rounds.number_to_ring(may, agenda, conditions)
            fixed = {"channel": "voice", "direction": "outbound", "status": "queued"}
            rounds.note_attempt(may, agenda, Call(id="c", who=who, created_at=moment, **fixed))
            rung.append(may.caller.local(moment))
        may.diary.owed = []
    return rung


def written(moments):
    return [f"{each:%d %H:%M}" for each in moments]


@pytest.mark.parametrize(
    ("first", "days"), [("2027-03-13", "13 14 15"), ("2027-11-06", "06 07 08")]
)
def test_the_call_stays_at_nine_when_the_clocks_change(first, days):
    may = enrolled(at("08:00", first), call_time="09:00")
    rung = play(may, at("08:00", first) + timedelta(days=3))
    assert written(rung) == [f"{day} 09:00" for day in days.split()]


@pytest.mark.parametrize(
    ("day", "due", "rung"),
    [("2027-03-14", "02:30", "14 03:30"), ("2027-11-07", "01:30", "07 01:30")],
)
def test_a_dose_at_a_time_that_is_skipped_or_repeated_comes_once(day, due, rung):
    tablets = [{"name": "Levodopa", "times": [due]}]
    may = enrolled(at("00:00", day), medications=tablets, remind_by="call")
    assert written(play(may, at("12:00", day))) == [rung]


def test_weekdays_and_the_first_and_last_day_are_kept_to():
    weekly = {"days": ["mon"], "start": "2027-03-09", "end": "2027-03-22"}
    tablets = [{"name": "Methotrexate", "times": ["10:07"], **weekly}]
    may = enrolled(at("08:00", "2027-03-01"), medications=tablets, remind_by="call")
    assert written(play(may, at("08:00", "2027-04-01"))) == ["15 10:07", "22 10:07"]


def test_somebody_enrolled_after_their_time_is_first_rung_the_next_day():
    may = enrolled(at("14:00"), call_time="09:00")
    assert written(play(may, at("14:00", "2027-03-11"))) == ["11 09:00"]


def test_retries_stop_with_calling_hours_and_the_alert_is_still_raised():
    may = enrolled(at("12:00"), call_time="19:45")
    assert written(play(may, at("23:00"), ["no_answer"])) == ["10 19:45", "10 19:55"]
    assert may.diary.chasing and may.diary.check_ins[0].reason == "no_answer"


def test_a_country_that_may_not_be_dialled_is_not():
    may = enrolled(at("08:00"), call_time="09:00")
    assert play(may, at("23:00"), countries=["GB"]) == []
    assert may.diary.check_ins[0].reason == "country_not_allowed"


def test_a_stay_in_hospital_is_reviewed_each_week_and_she_is_rung_once_home():
    may = enrolled(at("08:00"), call_time="09:00", status="hospital")
    assert play(may, at("13:00", "2027-03-25")) == []
    assert may.caller.local(may.diary.reviewed_at).date() == date(2027, 3, 24)
    may.enrol(Enrolment(status="active"), at("14:00", "2027-03-25"))
    assert written(play(may, at("23:00", "2027-03-25"))) == ["25 14:00"]


@given(
    zone=st.sampled_from(["Europe/London", "America/New_York", "Australia/Lord_Howe"]),
    call_time=st.times(time(8), time(19, 59)),
    outcomes=st.lists(
        st.sampled_from(["confirmed", "no_answer", "silent", "voicemail", "our_failure"]),
        min_size=1,
    ),
    stops=st.lists(st.sampled_from([0, 0, 0, 7, 300, 1100, 4000])),
)
def test_whatever_happens_each_day_is_settled_within_hours_and_the_cap(
    zone, call_time, outcomes, stops
):
    start = at("00:00", "2027-03-24")
    may = enrolled(start, timezone=zone, call_time=f"{call_time:%H:%M}")
    rung = play(may, start + timedelta(days=14), outcomes, stops[:8])
    assert all(HOURS[0] <= each.time() < HOURS[1] for each in rung)
    days = [day for day in may.diary.days if day.check_in]
    assert len(days) >= 13 and (days[-1].date - days[0].date).days == len(days) - 1
    assert all(day.check_in.state in ("confirmed", "unaccounted") for day in days[:-1])
    for day in days:
        assert len(day.check_in.attempts) <= 4
        assert all(may.caller.local(each.at).date() == day.date for each in day.check_in.attempts)


def advance(may, moment, outcome=None):
    """One look at her, which settles any call. Returns the kinds of notice that are owed."""
    for attempt in may.diary.attempts_under_way():
        attempt.outcome = outcome
    conditions = Conditions(moment, HOURS, ())
    agenda = rounds.advance(may, conditions)
    if agenda.wants:
        who = rounds.number_to_ring(may, agenda, conditions)
        fixed = {"channel": "voice", "direction": "outbound", "status": "queued"}
        rounds.note_attempt(may, agenda, Call(id=str(moment), who=who, created_at=moment, **fixed))
    return [each.kind for each in may.diary.owed]


def unaccounted_for():
    may = enrolled(at("08:00"), call_time="09:00")
    for moment in ("09:00", "09:10", "09:20", "09:30"):
        advance(may, at(moment), "no_answer")
    assert [each.kind for each in may.diary.owed] == ["unreached"]
    return may


@pytest.mark.parametrize(("hours_ago", "owed"), [(15, "unreached"), (0, "found")])
def test_a_sign_of_life_that_arrives_late_calls_off_no_later_search(hours_ago, owed):
    may = unaccounted_for()
    rounds.roll_call.confirm(may, "text", at("09:15") - timedelta(hours=hours_ago), None)
    assert [each.kind for each in may.diary.owed] == [owed]


def test_a_search_that_was_called_off_by_mistake_is_raised_as_a_new_one():
    may = unaccounted_for()
    first = may.diary.owed[0].id
    for status, moment in (("hospital", "10:00"), ("active", "10:05")):
        may.enrol(Enrolment(status=status), at(moment))
        advance(may, at(moment))
    assert may.diary.owed[-1].kind == "unreached" and may.diary.owed[-1].id != first


@pytest.mark.parametrize(
    ("schedule", "rung", "noted"),
    [
        ({"call_time": "19:59"}, "19:59", "20:00"),
        (
            {"medications": [{"name": "Levodopa", "times": ["21:00"]}], "remind_by": "call"},
            "21:29",
            "21:31",
        ),
    ],
)
def test_a_silent_pickup_too_late_for_a_second_call_is_an_alert_about_her(schedule, rung, noted):
    may = enrolled(at("19:00"), **schedule)
    advance(may, at(rung))
    assert advance(may, at(noted), "silent") == ["unreached"]
    assert may.diary.owed[0].reason == "silent"
