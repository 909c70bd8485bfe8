from contextlib import ExitStack
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from memory.basics import now, pretend_it_is

NEW_YORK = ZoneInfo("America/New_York")


def at(time, day="2027-03-10"):
    return datetime.fromisoformat(f"{day} {time}").replace(tzinfo=NEW_YORK)


class Clock(ExitStack):
    def set(self, *when):
        self.enter_context(pretend_it_is(at(*when)))

    def jump(self, **time):
        self.enter_context(pretend_it_is(now() + timedelta(**time)))
