from datetime import datetime

import pytest

from personas.doses import doses_due
from personas.facts.record import facts_under
from personas.languages import packs
from tests.personas.scenes import person

WEEKLY = {"name": "methotrexate", "times": ["23:30"], "days": ["mon"], "end": "2026-03-09"}


@pytest.mark.parametrize(
    ("medicine", "moment", "due"),
    [
        ({"name": "a", "times": ["8:30", "20:00"]}, "2026-03-07T13:30Z", ["08:30"]),
        ({"name": "a", "times": ["8:30", "20:00"]}, "2026-03-08T01:00Z", ["20:00"]),
        (
            {"name": "a", "times": ["8:30"]},
            "2026-03-08T12:30Z",
            ["08:30"],
        ),  # the clocks have changed
        ({"name": "a", "times": ["8:30"]}, "2026-03-08T14:31Z", []),
        (WEEKLY, "2026-03-03T05:30Z", ["23:30"]),
        (WEEKLY, "2026-03-04T04:30Z", []),
        (WEEKLY, "2026-03-17T03:30Z", []),
    ],
)
def test_a_dose_is_due_on_the_callers_own_clock_and_days(medicine, moment, due):
    caller = person(timezone="America/New_York", medications=[medicine]).caller
    assert [dose.time for dose in doses_due(caller, datetime.fromisoformat(moment))] == due


def test_a_weekly_tablet_is_not_read_out_as_a_daily_one():
    said = facts_under("medication", person(medications=[WEEKLY]), packs()["en"])
    assert said == ["methotrexate at 23:30, only on Monday, until March 9, 2026"]
