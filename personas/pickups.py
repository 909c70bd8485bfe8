"""Who has picked up, going by their words. training/README.md has the method."""

import re
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np

from memory.text import count_words, fold, without_title_stops
from personas import linear
from personas.languages import pack_of, packs
from personas.pack import Pack, Pickup, Pickups

_MACHINES: tuple[Pickup, ...] = ("voicemail", "screening")
_OTHERS: tuple[Pickup, ...] = ("fetching", "elsewhere", "another", "not_them")
CLASSES: tuple[Pickup | Literal["unclear"], ...] = ("them", "unclear", *_MACHINES, *_OTHERS)

# The chance that each verdict needs. Short of it the question is asked again, which is cheap.
_TO_CONFIRM, _TO_CONFIRM_LONG, _TO_CONFIRM_UNSAID = 0.7, 0.8, 0.9
_TO_DENY, _TO_DENY_A_YES = 0.6, 0.8
_SHORT = 5  # words
_TITLES = ("mr", "mrs", "ms", "miss", "dr")
_OWN_NAME = re.compile(r"(?:(?<=this is )|(?<=\bits ))[a-z]{3,}(?=$| speaking| here)", re.MULTILINE)


def weights_file(language: str) -> Path:
    return Path(__file__).parent / "packs" / language / "pickups.npz"


@cache
def shipped(language: str) -> dict[str, Any]:
    """Blocks."""
    with np.load(weights_file(language)) as stored:
        return dict(stored)


def pickup_in(text: str, name: str, pack: Pack) -> Pickup | None:
    """None if the words settle nothing."""
    text = text[:2000]
    pack, words = pack_of(text, pack), as_read(text, name)
    foreign = (each.programme.pickups for each in packs().values() if each.code != pack.code)
    if any(signs.recording.search(words) for signs in foreign):
        return "voicemail"
    return verdict(words, pack, shipped(pack.code))


def verdict(words: str, pack: Pack, weights: dict[str, Any]) -> Pickup | None:
    signs = pack.programme.pickups
    if signs.plain.search(words):
        return "them"
    chance = dict(zip(CLASSES, linear.chances(weights, features(words, signs)), strict=True))
    assents, claims = signs.assent.search(words), signs.claim.search(words)
    invites = pack.programme.invitation.search(words)
    recorded = signs.recording.search(words)
    suspects = _MACHINES if claims or recorded else _MACHINES + _OTHERS
    suspicion = sum(chance[each] for each in suspects)
    if recorded or suspicion >= (_TO_DENY_A_YES if assents else _TO_DENY):
        likeliest = max(suspects, key=lambda each: chance[each])
        spared = likeliest in _MACHINES and signs.live.search(words) and not invites
        return None if spared else likeliest
    if invites or (signs.doubt.search(words) and not claims):
        return None
    needed = _TO_CONFIRM if count_words(words) <= _SHORT else _TO_CONFIRM_LONG
    return "them" if chance["them"] >= (needed if assents else _TO_CONFIRM_UNSAID) else None


def features(words: str, signs: Pickups) -> Any:
    """Runs cross the ends of clauses, since a recogniser may not punctuate."""
    found = [f"<{name}>" for name, cue in signs.for_classifier().items() if cue.search(words)]
    pairs = map("".join, combinations(found, 2))
    return linear.hashed([*linear.runs(words.replace("\n", " ")), *found, *pairs])


def as_read(text: str, name: str) -> str:
    """Folded, with @ for the name of the person rung and % for their surname alone."""
    words = name_in(name).sub("@", fold(without_title_stops(text)))
    *given, last = parts = _parts(name) or [""]
    words = _OWN_NAME.sub(lambda word: "@" if _sounds_like(word[0], parts[0]) else word[0], words)
    surname = last if given else "" if last.isascii() else last[0]
    if surname:
        words = re.sub(rf"(?<![a-z]){re.escape(surname)}(?![a-z])", "%", words)
    return words


def name_in(name: str) -> re.Pattern[str]:
    """The whole of it, or what they are called for short. A couple share a surname."""
    folded, words = " ".join(fold(name).split()), _parts(name)
    short = folded[-2:] if len(words) == 1 and not folded.isascii() else "".join(words[:1])
    forms = "|".join(map(re.escape, filter(None, [folded, short])))
    return re.compile(rf"(?<![a-z])({forms})(?=s?(?![a-z]))" if forms else "(?!)")


def _sounds_like(word: str, name: str) -> bool:
    """A recogniser hears "author" for Arthur."""
    return word[0] == name[:1] and SequenceMatcher(None, word, name).ratio() >= 0.65


def _parts(name: str) -> list[str]:
    return [word for word in fold(name).split() if word not in _TITLES]
