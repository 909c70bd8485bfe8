"""What a conversation tells the programme: that they were there, their doses and their wishes."""

from datetime import timedelta

from gateway.journal import Journal, Referred
from gateway.outreach.entries import DoseAnswered, GoingAway, InTouch, OptedOut, SaidToBeGone
from memory.basics import now
from memory.call import Call
from memory.diary import Proof
from personas.bot import Move, Scene
from personas.countries import services
from personas.doorstep import Door
from personas.doses import Dose
from personas.requests import Request


class Attendance:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._asked_about: tuple[Dose, ...] = ()
        self._confirmed = False
        self._spoke_at = now()

    def spoke(self) -> None:
        """They are confirmed as of their last words, which prove nothing of a silence after."""
        self._spoke_at = now()

    async def confirm(self, call: Call, scene: Scene, door: Door | None, *, last: bool) -> None:
        """On the phone it waits a turn or two, in which a recording or a visitor may show."""
        if self._confirmed or not (door and door.answered_by == "person" and scene.person):
            return
        if call.by_text:
            return
        if scene.person.caller.is_on_roll and (
            last or call.channel == "chat" or door.is_beyond_doubt
        ):
            self._confirmed = True
            await self._journal.write_about(call, InTouch(proof=_proof(call), at=self._spoke_at))

    async def heard(self, call: Call, scene: Scene, text: str, moves: list[Move]) -> None:
        """`text` and `moves` are what was really played to them."""
        if doses := tuple(dose for move in moves for dose in move.doses):
            self._asked_about = doses
            await self.answered(call, scene, "")
        if (hotline := services(scene.country).hotline) and (
            scene.pack.say("hotline", hotline=hotline) in text
        ):
            await self._journal.write(call.id, Referred(at=now()))

    async def answered(self, call: Call, scene: Scene, words: str) -> None:
        if self._asked_about:
            change = DoseAnswered.saying(words, self._asked_about, scene.pack)
            await self._journal.write_about(call, change)

    async def requested(self, call: Call, scene: Scene, request: Request) -> None:
        if request.stop_calling == "confirmed" and not scene.shared_line:
            await self._journal.write_about(call, OptedOut())
        if request.away_until:
            tomorrow = scene.now.date() + timedelta(days=1)
            await self._journal.write_about(
                call, GoingAway(start=tomorrow, until=request.away_until)
            )

    async def said_to_be_gone(self, call: Call) -> None:
        await self._journal.write_about(call, SaidToBeGone(at=now()))


def _proof(call: Call) -> Proof:
    if call.channel == "chat":
        return "chat"
    return "answered" if call.direction == "outbound" else "called_in"
