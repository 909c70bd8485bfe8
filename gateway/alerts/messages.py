"""An alert as each reader gets it. Only the API, screens and a responder's ear get a door code."""

import re
from typing import Any

from gateway.alerts.alert import OUTAGE, Alert
from gateway.alerts.deliveries import Recipient
from memory.basics import one_line, shorten
from memory.confidential import WITHHELD, without_codes, without_named_codes
from memory.text import join
from personas.countries import services
from personas.languages import DEFAULT_LANGUAGE, packs
from personas.pack import PagingPhrase

_PUBLIC = {
    "id", "state", "level", "kinds", "words", "caller", "call_id", "country", "emergency_contacts",
    "snapshot", "created_at", "updated_at", "acknowledged_by", "acknowledged_at", "resolved_by",
    "outcome", "revision", "group", "test", "to_ring",
}  # fmt: skip
_LONGEST_WORDS, _LONGEST_ADDRESS = 240, 160  # so that a text stays well within a carrier's limit
_MOST_NAMED = 5  # of those to ring by hand, other than in an e-mail


def public(alert: Alert) -> dict[str, Any]:
    return {
        **alert.model_dump(mode="json", include=_PUBLIC),
        "line": alert.line and alert.line.state,
        "reviews": list(alert.reviews),
        "suggested_action": Message(alert, DEFAULT_LANGUAGE).action,
        "suggested_actions": {code: Message(alert, code).action for code in packs()},
        "cases": alert.cases,
        **alert.climb.model_dump(mode="json", include={"since", "danger_at", "cause"}),
        **progress(alert),
    }


def progress(alert: Alert) -> dict[str, Any]:
    return {
        "timeline": [moment.model_dump(mode="json") for moment in alert.timeline],
        "deliveries": [delivery.public() for delivery in alert.deliveries],
    }


def for_a_webhook(alert: Alert) -> dict[str, Any]:
    shown = {k: v for k, v in public(alert).items() if k not in ("snapshot", "deliveries", "cause")}
    outcome = alert.outcome and without_codes(alert.outcome)
    return shown | {"words": without_codes(alert.words), "outcome": outcome}


def reply_code(alert: Alert) -> str:
    return str(1000 + int(alert.id[-8:], 16) % 9000)


class Message:
    def __init__(self, alert: Alert, language: str, *, family: bool = False, more: int = 0) -> None:
        self._alert, self._family, self._more = alert, family, more
        self._pack = packs().get(language) or packs()[DEFAULT_LANGUAGE]
        self.say = self._pack.paging.say

    @classmethod
    def to(cls, recipient: Recipient, alert: Alert, more: int = 0) -> "Message":
        return cls(alert, recipient.language, family=recipient.family, more=more)

    @property
    def who(self) -> str:
        if self._alert.about == OUTAGE:
            return self.say("outage")
        caller, user_id = self._alert.caller, self._alert.snapshot.get("user_id")
        return one_line(
            caller.display_name or caller.number or user_id or self.say("unknown_caller")
        )

    @property
    def headline(self) -> str:
        """Family hear of the emergency, and not of concerns that came before it."""
        alert, paging = self._alert, self._pack.paging
        kinds = alert.emergency_kinds if self._family else alert.kinds
        names = [paging.kinds[alert.cases.get(kind, kind)] for kind in kinds]
        about = self._listed([self.who, *names])
        headline = self.say("headline", level=paging.levels[alert.level], about=about)
        return join([self.say("test") if alert.test else "", headline])

    @property
    def action(self) -> str:
        alert, local = self._alert, services(self._alert.country)
        if alert.about == OUTAGE:
            return self._to_ring(_MOST_NAMED)
        number = local.ambulance or self.say("emergency_services")
        action = self._pack.paging.actions[alert.level].format(ambulance=number)
        warning = self.say("abuse_warning", police=local.police or self.say("police"))
        reviews = (
            [] if self._family else [self._pack.paging.reviews[each] for each in alert.reviews]
        )
        return join([warning if alert.hidden else "", action, *reviews])

    @property
    def way_in(self) -> str:
        """For a responder who has pressed a key, and so is no answering machine."""
        access = None if self._family else self._alert.snapshot.get("access_notes")
        digits = " ".join(self._alert.caller.number.removeprefix("+").replace(" x", ","))
        lines = [self._address, access and self.say("access", access=access)]
        return join([*filter(None, lines), digits and self.say("number", number=digits)])

    def text(self) -> str:
        take = self.say("reply_to_take", code=reply_code(self._alert))
        vouch = (
            self._family and self._alert.level == "welfare" and self._alert.snapshot.get("attempts")
        )
        safe = self.say("reply_if_safe", name=self.who) if vouch else ""
        return "\n".join(filter(None, [*self._story(), self._number, self._address, take, safe]))

    def speech(self) -> str:
        return join([*self._story(), self.say("press_to_take")])

    def letter(self) -> str:
        alert = self._alert
        medicines = alert.snapshot.get("medications", [])
        lists: dict[PagingPhrase, list[str]] = {
            "allergies": alert.snapshot.get("allergies", []),
            "medicines": [join([each["name"], each["dose"] or ""]) for each in medicines],
            "contacts": [f"{c.name} {c.phone}" for c in alert.family],
        }
        record = [self.say(k, **{k: self._listed(v)}) for k, v in lists.items() if v]
        record += [self._to_ring(len(alert.to_ring))] if alert.to_ring[_MOST_NAMED:] else []
        take = self.say("mail_to_take", id=alert.id)
        return "\n".join(filter(None, [*self._story(), self._number, self._address, *record, take]))

    def _to_ring(self, most: int) -> str:
        waiting = self._alert.to_ring
        people = [one_line(f"{each.display_name or ''} {each.number}") for each in waiting[:most]]
        people += [self.say("and_more", count=len(waiting) - most)] if waiting[most:] else []
        return self.say("ring_by_hand", people=self._listed(people)) if people else ""

    def _story(self) -> list[str]:
        alert = self._alert
        words = alert.climb.cause if self._family else alert.words
        words = one_line(without_codes(words))
        if len(words) > _LONGEST_WORDS:
            words = f"{words[: _LONGEST_WORDS // 2]} ... {words[-_LONGEST_WORDS // 2 :]}"
        said = self.say("said", words=words) if words else ""
        more = self.say("more", count=self._more) if self._more else ""
        lapsed = self.say("lapsed", name=name) if (name := alert.climb.lapsed_by) else ""
        return [self.headline, lapsed, said, self.action, more]

    @property
    def _number(self) -> str:
        return self._alert.caller.number if self._alert.caller.display_name else ""

    @property
    def _address(self) -> str:
        snapshot = self._alert.snapshot
        address = without_named_codes(snapshot.get("address") or "")
        for code in re.findall(r"\d{4,}", snapshot.get("access_notes") or ""):
            address = address.replace(code, WITHHELD)
        return address and self.say("address", address=shorten(one_line(address), _LONGEST_ADDRESS))

    def _listed(self, items: list[str]) -> str:
        return self._pack.say("list_separator").join(items)
