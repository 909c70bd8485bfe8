from dataclasses import replace

from memory.basics import now
from memory.call_log import LoggedCall, Turn
from memory.callers import Caller, Enrolment
from memory.memories import Memory
from memory.person import Person
from personas.bot import HangUp, Move, Scene
from personas.companion import OfflineCompanion
from personas.dialogue import Heard, Watch, decide
from personas.languages import language_to_answer
from personas.reflection import Reflection


def person(**enrolment):
    moment = now()
    caller = Caller(
        id="may", phone=None, extension=None, user_id=None, created_at=moment, updated_at=moment
    )
    made = Person(caller=caller)
    made.enrol(Enrolment(**{"display_name": "May"} | enrolment), moment)
    return made


def scene(*words, **changes):
    """The words alternate, starting with ours."""
    turns = (Turn(role=("assistant", "caller")[i % 2], text=text) for i, text in enumerate(words))
    usual = {"channel": "voice", "language": "en", "country": "US", "person": person()}
    return Scene(turns=tuple(turns), **usual | changes)


class Talk:
    """A conversation with the offline companion, behind the dialogue rules, with no gateway."""

    def __init__(self, **changes):
        self.scene, self.hung_up = scene(**changes), False

    async def greet(self):
        return await self._answer(None)

    async def say(self, *lines):
        """Returns the reply to the last."""
        for text in lines:
            self._add(Turn(role="caller", text=text))
            self.scene = replace(self.scene, language=language_to_answer(text, self.scene.language))
            reply = await self._answer(decide(Watch(), Heard(text), self.scene, None).words)
        return reply

    @property
    def moves(self):
        return self.scene.turns[-1].moves

    def asking(self, move, text="?"):
        self._add(Turn(role="assistant", text="How are you?", moves=("how",)))
        self._add(Turn(role="caller", text="Mm."))
        self._add(Turn(role="assistant", text=text, moves=(move,)))
        return self

    def end(self):
        """As wrap-up would. Returns the person."""
        may, turns = self.scene.person, list(self.scene.turns)
        reflection = Reflection(turns, may, self.scene.language)
        may.note_call(
            LoggedCall(id=str(now()), summary=reflection.summary, metadata=reflection.notes)
        )
        may.rapport.note(turns, now())
        noticed = reflection.memories(may, "call", now())
        may.foremost += [
            Memory(**m.model_dump(exclude={"replaces"}), created_at=at) for m, at in noticed
        ]
        return may

    async def _answer(self, words):
        pieces = [words] if words else [each async for each in OfflineCompanion().reply(self.scene)]
        text = "".join(each for each in pieces if isinstance(each, str))
        moves = tuple(each.name for each in pieces if isinstance(each, Move))
        self.hung_up = HangUp() in pieces
        self._add(Turn(role="assistant", text=text, moves=moves))
        return text

    def _add(self, turn):
        self.scene = replace(self.scene, turns=(*self.scene.turns, turn))
