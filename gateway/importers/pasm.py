"""pasm-agents' persona files, and the state folder of its elderly companion."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gateway.importers.haul import Found, Haul
from gateway.validation import given
from memory.basics import LONGEST_TEXT, Input, Name, shorten, stable_id
from memory.call_log import LoggedCall, Turn
from memory.callers import Contact, Enrolment, Fact, Medication, TimeOfDay
from memory.memories import NewMemory, Source
from personas.crisis.rules import screen
from personas.crisis.screening import mark
from personas.languages import DEFAULT_LANGUAGE, language_of, language_to_answer
from personas.reflection import Reflection

_TALK, _CRISIS, _BOILERPLATE = "对话", "危机", "问候"
_NEW_CONVERSATION = timedelta(minutes=30)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value] if value not in (None, "", {}) else []


def _hour(value: Any) -> str:
    text = str(value).strip().removesuffix(".0")
    return f"{text}:00" if text.isdecimal() else text


class _Contact(Input, coerce_numbers_to_str=True):
    name: Name
    phone: Name


class _Dose(Input, coerce_numbers_to_str=True):
    name: Name
    dose: Name | None = None
    hour: Annotated[list[Annotated[TimeOfDay, BeforeValidator(_hour)]], BeforeValidator(_listed)]


class Persona(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: Name
    age: Annotated[int, Field(ge=0, le=130)] | None = None
    tone: Name | None = None
    key_facts: list[Fact] = Field(default=[], max_length=200)
    emergency_contact: Annotated[
        list[_Contact], BeforeValidator(_listed), Field(max_length=50)
    ] = []
    medication_schedule: list[_Dose] = Field(default=[], max_length=100)

    def haul(self, said: str = "") -> Haul:
        """`said` is their own talk, which tells their language better than what staff wrote."""
        # Not the labels or the tone, which pasm has in Chinese for everybody.
        written = " ".join([self.name, *(fact.content for fact in self.key_facts)])
        details = {
            "display_name": self.name,
            "language": language_to_answer(said, language_to_answer(written, "")),
            "key_facts": self.key_facts,
            "emergency_contacts": [Contact(**dict(each)) for each in self.emergency_contact],
            "medications": self._medications(),
        }
        return Haul(
            Enrolment(**{name: value for name, value in details.items() if value}),
            {"identity": given(name=self.name, age=self.age), "soul": given(tone=self.tone)},
            left_out=[f"{name}, which Kinline has no use for" for name in self.model_extra or {}],
        )

    def _medications(self) -> list[Medication]:
        """It lists a medicine once for each hour."""
        times: dict[tuple[str, str | None], set[str]] = {}
        for dose in self.medication_schedule:
            times.setdefault((dose.name, dose.dose), set()).update(dose.hour)
        return [
            Medication(name=name, dose=dose, times=sorted(at)) for (name, dose), at in times.items()
        ]


class Episode(BaseModel):
    title: str = ""
    brief: str = ""
    tags: list[Name] = Field(default=[], max_length=49)
    cat: str
    sal: int = Field(default=2, ge=1, le=5)
    ts: float = Field(gt=0, lt=1e11)

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.ts, UTC)


class _State(BaseModel):
    persona: Persona


class Agent(BaseModel):
    agent_id: str
    state: _State
    episodes: list[Episode] = []

    def haul(self) -> Haul:
        episodes = sorted(self.episodes, key=lambda episode: episode.ts)
        talk = [each for each in episodes if each.cat == _TALK and each.brief.strip()]
        haul = self.state.persona.haul(" ".join(each.brief for each in talk))
        for episode in episodes:
            if episode.cat not in (_TALK, _BOILERPLATE) and (memory := _memory(episode)):
                haul.memories.append(Found(memory, episode.at, episode.cat))
        haul.calls = [self._call(conversation) for conversation in _conversations(talk)]
        return haul

    def _call(self, talk: list[Episode]) -> LoggedCall:
        """Crises are marked, so that they are not taken for small talk. They raise no alert."""
        turns = [
            mark(Turn(role="caller", text=episode.brief, at=episode.at), screen(episode.brief))
            for episode in talk
        ]
        language = language_of(" ".join(turn.text for turn in turns), DEFAULT_LANGUAGE)
        reflection = Reflection(turns, None, language, talk[0].at)
        return LoggedCall(
            id=stable_id("call", f"pasm:{self.agent_id}:{talk[0].ts}"),
            started_at=talk[0].at,
            purpose="imported from pasm-agents",
            summary=reflection.summary,
            transcript=turns,
            metadata=reflection.notes.model_copy(update={"channel": "chat"}),
        )


def _memory(episode: Episode) -> NewMemory | None:
    title, brief = episode.title.strip(), episode.brief.strip()
    content = (
        brief if title.rstrip("…") in brief else title if brief in title else f"{title}\n{brief}"
    )
    if not content:
        return None
    return NewMemory(
        content=shorten(content, LONGEST_TEXT),
        importance=2 * episode.sal,
        tags=list(dict.fromkeys(filter(None, [shorten(episode.cat.strip(), 200), *episode.tags]))),
        # Dated, so that two falls stay two memories.
        date=episode.at.astimezone().date() if episode.cat == _CRISIS else None,
        source=Source(by="import"),
    )


def _conversations(talk: list[Episode]) -> list[list[Episode]]:
    conversations: list[list[Episode]] = []
    for episode in talk:
        if conversations and episode.at - conversations[-1][-1].at < _NEW_CONVERSATION:
            conversations[-1].append(episode)
        else:
            conversations.append([episode])
    return conversations
