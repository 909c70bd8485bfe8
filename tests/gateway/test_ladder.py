"""The ladder alone, with a clock that jumps."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.alerts.alert import Report
from gateway.alerts.changes import Acknowledged, Dispatched, Reported, Resolved, apply
from gateway.alerts.ladder import Circumstances, group_leader, next_move
from gateway.alerts.messages import Message
from gateway.alerts.plan import Plan

STAFF = [{"name": name, "phone": f"+1202555011{n}"} for n, name in enumerate(["Ana", "Ben", "Cy"])]
ROTA = [{"on_call": "Ana", "backup": "Ben"}]
SUSAN = {"name": "Susan", "phone": "+12025550145"}
EVERYONE = ["Ana", "Ben", "Cy", "Susan"]
MONDAY_3AM = "2027-01-04T03:00-05:00"


class Night:
    def __init__(self, at=MONDAY_3AM, *, screen=True, **plan):
        self.now, self.screen, self.alert = datetime.fromisoformat(at), screen, None
        self.plan = Plan(
            **{"timezone": "America/New_York", "responders": STAFF, "rota": ROTA} | plan
        )

    def may(self, kind="fall", level="emergency", **more):
        """Something happens to her. Returns who is paged at once."""
        report = {
            "level": level,
            "kinds": [kind],
            "emergency_kinds": [kind] if level == "emergency" else [],
            "words": kind,
            "caller": {"id": None, "phone": "+12025550123", "display_name": "May"},
            "call_id": "call",
            "about": "May",
            "country": "US",
            "emergency_contacts": [SUSAN],
            "snapshot": {},
            "created_at": self.now,
        }
        self.apply(Reported(report=Report(**report | more)))
        return self.after()

    def after(self, **time):
        """Who is paged when the clock has jumped."""
        self.now += timedelta(**time)
        at = Circumstances(self.now, self.plan, frozenset(["call", "sms"]), self.screen, "en")
        paged = []
        while move := next_move(self.alert, at):
            self.apply(move)
            paged += [page.to for page in getattr(move, "pages", []) if page.channel == "sms"]
        return paged

    def taken(self, by="Ana"):
        self.apply(Acknowledged(by=by, at=self.now))

    def apply(self, change):
        self.alert = apply(self.alert, "alert_00000000000000000001", change)


def test_an_emergency_climbs_to_everyone_and_repeats_until_it_is_taken():
    night = Night()
    assert night.may() == []
    assert night.after(seconds=59) == []
    assert night.after(seconds=1) == ["Ana"]
    assert night.after(minutes=2) == ["Ben", "Susan"]
    assert night.after(minutes=2) == EVERYONE
    assert night.after(minutes=4) == []
    assert night.after(minutes=1) == EVERYONE
    night.taken()
    assert night.after(minutes=5) == []


def test_with_no_screen_the_phone_rings_at_once_and_the_backup_keeps_its_time():
    night = Night(screen=False)
    assert night.may() == ["Ana"]
    assert night.after(seconds=179) == []
    assert night.after(seconds=1) == ["Ben", "Susan"]


def test_the_phone_rings_as_soon_as_the_last_screen_goes():
    night = Night()
    night.may()
    night.screen = False
    assert night.after(seconds=10) == ["Ana"]


def test_with_no_rota_her_own_contacts_hear_at_once_and_any_responder_is_on_call():
    night = Night(rota=[])
    assert night.may() == ["Susan"]
    assert night.after(minutes=1) == ["Ana", "Ben", "Cy"]


def test_p7_with_no_contact_on_file_the_ladder_still_runs():
    night = Night()
    night.may(emergency_contacts=[])
    assert night.after(minutes=3) == ["Ana", "Ben"]


def test_p7_with_nobody_at_all_the_alert_says_so_and_pages_whoever_is_added():
    night = Night(responders=[], rota=[])
    night.may(emergency_contacts=[])
    assert night.after(hours=1) == []
    assert night.alert.timeline[-1].detail == "there is nobody to page"
    night.plan = Plan(responders=STAFF[:1])
    assert night.after(minutes=5) == ["Ana"]


def test_after_a_long_outage_each_person_is_paged_once():
    night = Night()
    night.may()
    assert night.after(hours=2) == ["Ana", "Ben", "Susan", "Cy"]


def test_taken_and_not_resolved_pages_again_after_a_quarter_of_an_hour():
    night = Night(screen=False)
    night.may()
    night.taken()
    assert night.after(minutes=14) == []
    assert night.after(minutes=1) == ["Ana"]
    assert (night.alert.state, night.alert.acknowledged_by) == ("open", None)
    night.apply(Resolved(by="Ana", at=night.now, outcome="Lifted"))
    assert night.after(days=1) == []


def test_more_words_page_nobody_and_a_new_kind_pages_even_once_taken():
    night = Night(screen=False)
    night.may()
    night.taken()
    assert night.may("fall") == []
    assert night.may("cardiac") == ["Ana"]


def test_a_new_kind_never_puts_off_the_backup():
    night = Night()
    night.may()
    night.after(seconds=170)
    assert night.may("cardiac") == ["Ana"]
    assert night.after(seconds=10) == ["Ben", "Susan"]


def test_an_old_concern_that_turns_into_an_emergency_starts_at_the_bottom():
    night = Night()
    night.may(level="concern")
    night.after(hours=2)
    assert night.may() == []
    assert night.after(minutes=1) == ["Ana"]


def test_a_welfare_alert_tries_her_contacts_and_then_staff_within_the_hour():
    night = Night()
    assert night.may(level="welfare") == ["Susan"]
    assert night.after(minutes=10) == ["Susan"]
    assert night.after(minutes=10) == ["Ana"]
    assert night.after(minutes=20) == EVERYONE


def test_a_welfare_alert_with_no_contact_goes_straight_to_staff():
    assert Night().may(level="welfare", emergency_contacts=[]) == ["Ana"]


def test_a_concern_wakes_nobody_and_pages_by_day_after_four_hours():
    night = Night(screen=False)
    assert night.may(level="concern") == []
    assert night.after(hours=4, minutes=30) == []
    assert night.after(minutes=30) == ["Ana", "Ben"]
    night.taken()
    assert night.after(hours=6) == []

    noon = Night("2027-01-04T12:00-05:00")
    noon.may(level="concern")
    assert noon.after(hours=3, minutes=59) == []
    assert noon.after(minutes=1) == ["Ana"]


@pytest.mark.parametrize("abuse", [{"kind": "abuse"}, {"kinds": ["fall", "abuse"]}])
def test_family_never_hear_of_an_alert_that_touches_on_abuse(abuse):
    night = Night(rota=[])
    assert night.may(**abuse) == []
    assert night.after(hours=1) == ["Ana", "Ben", "Cy"]


def test_a_page_to_family_that_has_yet_to_go_is_stopped_by_word_of_abuse():
    night = Night(rota=[])
    night.may()
    night.may("abuse", level="concern")
    assert {each.state for each in night.alert.deliveries if each.to == "Susan"} == {"canceled"}


def test_a_contact_marked_do_not_notify_is_left_alone():
    night = Night(rota=[])
    night.may(emergency_contacts=[SUSAN | {"do_not_notify": True}])
    assert "Susan" not in night.after(hours=1)


def test_her_own_ladder_wins_and_one_that_has_gone_gives_way_to_the_default():
    own = {
        "family first": {"emergency": {"steps": [{"after_seconds": 0, "to": ["contacts", "Cy"]}]}}
    }
    assert Night(ladders=own).may(ladder="family first") == ["Susan", "Cy"]
    assert Night(screen=False).may(ladder="family first") == ["Ana"]


@pytest.mark.parametrize(
    ("at", "on_call"),
    [
        ("2027-01-08T19:59-05:00", "Ana"),
        ("2027-01-08T20:00-05:00", "Cy"),  # Friday night
        ("2027-01-09T07:59-05:00", "Cy"),
        ("2027-01-09T08:00-05:00", "Ana"),
        ("2027-01-08T03:00-05:00", "Ana"),
        ("2027-07-10T00:30Z", "Cy"),  # in summer time
    ],
)
def test_the_rota_says_who_is_on_call(at, on_call):
    friday_night = {"days": ["fri"], "start": "20:00", "end": "8:00", "on_call": "Cy"}
    assert Night(at, screen=False, rota=[friday_night, *ROTA]).may() == [on_call]


def test_a_gap_in_the_rota_is_warned_of():
    plan = Night(rota=[{"start": "00:00", "end": "22:00", "on_call": "Ana"}]).plan
    assert "Monday at 22:00" in next(plan.gaps(frozenset(["call"])))
    assert not list(Night().plan.gaps(frozenset(["call"])))


def test_a_group_pages_for_its_gravest_alert_and_rests_once_that_is_taken():
    first, second, grave = (Night(screen=False) for _ in range(3))
    for night in (first, second):
        night.screen = True
        night.may(group="anonymous")
    assert group_leader([first.alert, second.alert], first.now) is first.alert
    first.after(minutes=1)
    first.taken()
    assert group_leader([first.alert, second.alert], first.now) is None
    assert (
        group_leader([first.alert, second.alert], first.now + timedelta(minutes=5)) is second.alert
    )
    grave.may()
    assert grave.alert.urgency < second.alert.urgency


def test_an_alert_that_nobody_ever_takes_stops_growing():
    night = Night()
    night.may()
    for _ in range(400):
        night.after(minutes=5)
    assert len(night.alert.deliveries) == len(night.alert.timeline) == 300


def test_a_press_that_was_held_up_does_not_take_a_later_danger():
    night = Night()
    night.may()
    late = Acknowledged(by="Ana", at=night.now)
    night.after(seconds=5)
    night.may("stroke")
    night.apply(late)
    assert night.alert.state == "open"


@given(st.lists(st.sampled_from(["fall", "stroke", "take", "resolve", "send", "fail", 70, 1000])))
def test_replaying_all_that_has_happened_changes_nothing(events):
    night, changes = Night(), []
    apply_once = night.apply
    night.apply = lambda change: (changes.append(change), apply_once(change))
    night.may()
    for event in events:
        night.now += timedelta(seconds=1)
        if isinstance(event, int):
            night.after(seconds=event)
        elif event == "take":
            night.taken()
        elif event == "resolve":
            night.apply(Resolved(by="Ana", at=night.now, outcome="Over"))
        elif event in ("send", "fail"):
            claims = [
                each.claimed("us", night.now) for each in night.alert.deliveries if each.due_at
            ]
            night.apply(Dispatched(deliveries=claims))
            ends = [
                each.ended("sent")
                if event == "send"
                else each.failed("no", night.now, lasting=False)
                for each in claims
            ]
            night.apply(Dispatched(deliveries=ends))
        else:
            night.may(event)
    assert all(change.applied_to(night.alert) is night.alert for change in changes)


def test_a_resolution_that_was_held_up_outlasts_a_lapse_but_not_a_new_danger():
    for more, state in (
        (lambda n: n.after(minutes=16), "resolved"),
        (lambda n: n.may("help"), "open"),
    ):
        night = Night()
        night.may()
        night.taken()
        late = Resolved(by="Ana", at=night.now, outcome="Lifted")
        night.after(seconds=1)
        more(night)
        night.apply(late)
        assert night.alert.state == state


def test_a_ladder_that_ends_with_nobody_falls_back_on_staff():
    only_family = {"default": {"emergency": {"steps": [{"after_seconds": 0, "to": ["contacts"]}]}}}
    assert Night(ladders=only_family).may("abuse") == ["Ana", "Ben", "Cy"]


def test_a_responder_who_is_her_daughter_is_not_told_of_abuse():
    night = Night(screen=False)
    assert night.may("abuse", emergency_contacts=STAFF[:1]) == ["Ben", "Cy"]
    assert "Ana" not in night.after(hours=1)


def test_a_contact_with_a_nurses_name_is_told_apart_from_her():
    night = Night()
    night.may(emergency_contacts=[SUSAN | {"name": "Ana"}])
    assert night.after(minutes=3) == ["Ana", "Ben", "Ana (0145)"]


def test_family_are_not_quoted_a_later_concern_and_all_hear_why_it_pages_again():
    night = Night()
    night.may("fall")
    night.may("self_harm", level="concern")
    night.after(seconds=1)
    night.taken()
    night.after(minutes=15)
    text = Message(night.alert, "en", family=True).text()
    assert "Ana took this" in text and "self" not in text
