"""What a caller asks of our memory: to keep something, recall it, leave it be, or forget it."""

import re
from dataclasses import dataclass

from memory.gist import gist
from memory.redaction import FORGOTTEN
from memory.text import fold, sentences
from personas.bot import Scene
from personas.languages import Pack, Phrase, pack_of
from personas.listening import is_filler, is_question

_QUOTING: tuple[Phrase, ...] = ("recalled", "after_news", "after_event")


@dataclass(frozen=True)
class Forget:
    """With no field set, they have asked, but it is not clear what they mean."""

    words: str | None = None
    topic: str | None = None
    turn: int | None = None

    def __bool__(self) -> bool:
        return bool(self.words or self.topic)


def to_keep(text: str, pack: Pack) -> str | None:
    found = pack.remembering.remember.search(text.strip())
    return found["words"].strip() if found and gist(found["words"]) else None


def to_recall(text: str, pack: Pack) -> str | None:
    return _subject(pack.remembering.recall.search(fold(text)))


def to_leave_be(text: str, pack: Pack) -> str | None:
    return _subject(pack.remembering.leave_be.search(fold(text)))


def asks_to_forget(text: str, pack: Pack) -> re.Match[str] | None:
    folded = fold(text)
    return next(filter(None, (each.search(folded) for each in pack.remembering.forget)), None)


def to_forget(scene: Scene) -> Forget | None:
    """What the scene's last turn asks us to forget, or None if it does not ask."""
    *earlier, request = scene.turns
    found = asks_to_forget(request.text, pack_of(request.text, scene.pack))
    if found is None:
        return None
    if topic := _subject(found):
        return Forget(topic=topic)
    if len(gist(found.string[: found.start()])) > 1:  # "My son is in debt. No, forget that."
        return Forget(words=_before_request(request.text, found, scene), turn=len(earlier))
    return _just_said(scene)


def _before_request(text: str, found: re.Match[str], scene: Scene) -> str:
    told = [each for each in sentences(text) if not asks_to_forget(each, pack_of(text, scene.pack))]
    return "\n".join([*told, found.string[: found.start()].replace("\n", " ")])


def _just_said(scene: Scene) -> Forget:
    """Their last remark. Failing that, what we have just quoted from an earlier one."""
    quoted = None
    for index, turn in reversed(list(enumerate(scene.turns[:-1]))):
        pack = pack_of(turn.text, scene.pack)
        if turn.role == "assistant":
            quoted = quoted or _quoted(turn.text, scene.pack)
        elif turn.text == FORGOTTEN or asks_to_forget(turn.text, pack):
            break
        elif gist(turn.text) and not is_filler(turn.text):
            if quoted and is_question(turn.text, pack):
                return Forget(words=quoted, turn=index)  # the question gives it away too
            return Forget(words=to_keep(turn.text, pack) or turn.text, turn=index)
        elif quoted:
            break
    return Forget(words=quoted)


def _quoted(our_words: str, pack: Pack) -> str | None:
    for phrase in _QUOTING:
        lead = pack.say(phrase, news="\0").partition("\0")[0]
        if rest := sentences(our_words.partition(lead)[2]):
            return rest[0]
    return None


def _subject(found: re.Match[str] | None) -> str | None:
    about = found.groupdict().get("about") if found else None
    return about if about and gist(about) else None
