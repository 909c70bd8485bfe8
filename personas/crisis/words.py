"""The fixed words of a crisis. They come from the packs, and never from a model."""

from typing import NamedTuple

from memory.text import join
from personas.bot import Scene
from personas.countries import services
from personas.crisis.kinds import Case, Kind
from personas.pack import Pack


class Danger(NamedTuple):
    kind: Kind
    case: Case | None = None


def emergency_number(pack: Pack, country: str, danger: Danger | None = None) -> str:
    local = services(country)
    number = local.ambulance
    if danger and (danger.kind is Kind.ABUSE or danger.case == "intruder"):
        number = local.police
    elif danger and danger.case in ("fire", "gas"):
        number = local.fire or number
    return number or pack.say("emergency_services")


def question(danger: Danger, pack: Pack) -> str:
    return _about(danger, pack.phrases.questions)


def opening(dangers: tuple[Danger, ...], scene: Scene, *, first: bool, raising: bool = True) -> str:
    pack, lead = scene.pack, _foremost(dangers)
    lines = [
        _about(lead, pack.phrases.first_words),
        pack.say("alarm") if raising else "",
        pack.say("call_number", number=emergency_number(pack, scene.country, lead)),
    ]
    if Danger(Kind.SELF_HARM) in dangers:
        lines.append(_hotline(scene))
    if first and not scene.person:
        lines.append(pack.say("ask_where"))
    return join(lines)


def after_a_no(danger: Danger, scene: Scene, owed: str | None) -> str:
    """People deny thoughts of suicide, and do not know a scam when they are in one."""
    pack = scene.pack
    if danger.kind is Kind.SELF_HARM:
        return join([pack.say("thanks_for_saying"), _hotline(scene), pack.say("listening")])
    if danger.case == "scam":
        return pack.say("beware")
    return join([pack.say("all_right"), owed or pack.say("what_else")])


def for_low_spirits(scene: Scene) -> str:
    """In another crisis, where there is no room for a question."""
    return join([scene.pack.phrases.first_words[Kind.SELF_HARM], _hotline(scene)])


def reassurance(dangers: tuple[Danger, ...], scene: Scene, turn: int, *, taken: bool) -> str:
    pack, lead = scene.pack, _foremost(dangers)
    if lead.kind is Kind.SELF_HARM and turn % 2:
        return pack.say("stay_safe", turn // 2)
    number = emergency_number(pack, scene.country, lead)
    return pack.say("stay_taken" if taken else "stay", turn, number=number)


def _about(danger: Danger, table: dict[Kind | Case, str]) -> str:
    return table.get(danger.case or danger.kind) or table[danger.kind]


def _foremost(dangers: tuple[Danger, ...]) -> Danger:
    """Getting out comes before keeping still."""
    return max(
        dangers, key=lambda each: (each.case in ("fire", "gas"), each.kind is Kind.SELF_HARM)
    )


def _hotline(scene: Scene) -> str:
    hotline = services(scene.country).hotline
    return scene.pack.say("hotline", hotline=hotline) if hotline else ""
