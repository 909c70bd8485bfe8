"""The model-led companion. If it yields no words, the offline companion answers that turn."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from contextlib import aclosing

from memory.text import fold, join
from personas import listening, noticing, wishes
from personas.bot import HangUp, Piece, Scene
from personas.companion import OfflineCompanion, afterword, fixed_answer, is_leaving, spoken
from personas.language_model import LanguageModel, Message, ToolCall
from personas.languages import language_to_answer, pack_of
from personas.model import tools
from personas.model.guard import Sentences, fault_in
from personas.model.prompt import messages_for
from personas.pack import Fault, Phrase
from personas.talk.lines import DOORSTEP, Lines
from personas.talk.reactions import caution
from personas.talk.remark import Remark

log = logging.getLogger(__name__)

_MOST_ROUNDS, _MOST_CALLS = 3, 4  # of tools
_MOST_SENTENCES = 6
_INSTEAD: dict[Fault, Phrase] = {
    "human": "what_i_am",
    "dose": "no_advice",
    "diagnosis": "no_diagnosis",
    "help": "cannot_call",
    "record": "ask_for_record",
}


class ModelCompanion:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self.name = f"language model ({model.name})"

    async def reply(self, scene: Scene) -> AsyncIterator[Piece]:
        say = Lines(scene)
        if scene.text is None or _needs_set_words(scene.text, say):
            async for piece in OfflineCompanion().reply(scene):
                yield piece
            return
        reply, leaving = _Reply(scene), is_leaving(scene.text, say)
        async with aclosing(self._converse(scene, reply)) as pieces:
            async for piece in pieces:
                leaving |= isinstance(piece, HangUp)
                yield piece
        if not reply.said:
            return
        dose = afterword(scene, reply.said[-1], leaving=leaving)
        for piece in spoken(dose) if dose else []:
            yield reply.spaced(piece) if isinstance(piece, str) else piece
        if leaving:
            yield HangUp()

    async def _converse(self, scene: Scene, reply: "_Reply") -> AsyncGenerator[Piece]:
        messages = messages_for(scene, await scene.recall(scene.text or ""))
        for _ in range(_MOST_ROUNDS):
            calls, written, before = [], Sentences(), len(reply.said)
            async with aclosing(self._model.stream(messages, tools.TOOLS)) as stream:
                async for piece in stream:
                    if isinstance(piece, ToolCall):
                        calls.append(piece)
                        continue
                    # Even an empty piece shows that the model is answering.
                    yield "".join(reply.guarded(written.feed(piece)))
                    if reply.is_over:
                        return
            yield "".join(reply.guarded(written.finish()))
            if reply.is_over or not (calls := calls[:_MOST_CALLS]):
                return
            messages.append(_calling(calls, join(reply.said[before:])))
            effects = []
            for call in calls:
                result, effect = await tools.use(call, scene)
                messages.append(Message(role="tool", tool_call_id=call.id, content=result))
                effects.append(effect)
            for effect in filter(None, effects):
                yield effect
            if HangUp() in effects or (all(effects) and reply.said):
                return


class _Reply:
    """The sentences that have passed. The first that fails ends it, since the rest builds on it."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.said: list[str] = []
        self.is_over = False

    def guarded(self, sentences: Iterable[str]) -> Iterator[str]:
        for sentence in sentences:
            if self.is_over:
                return
            if fault := fault_in(sentence) or self._lapse_in(sentence):
                log.warning("The guard stopped a reply (%s) in call %s", fault, self._scene.call_id)
                self.is_over = True
                yield (
                    self.spaced(self._scene.pack.say(_INSTEAD[fault])) if fault in _INSTEAD else ""
                )
            else:
                yield self.spaced(sentence)
                self.is_over = len(self.said) >= _MOST_SENTENCES

    def spaced(self, sentence: str) -> str:
        """A space after it too tells a voice that the sentence is whole."""
        self.said.append(sentence)
        return sentence if sentence.endswith(("。", "！", "？")) else f"{sentence} "

    def _lapse_in(self, sentence: str) -> Fault | None:
        scene, person = self._scene, self._scene.person
        raised = person and not person.may_bring_up(scene.text or "")
        tactless = person and not raised and not person.may_bring_up(sentence)
        astray = language_to_answer(sentence, scene.language) != scene.language
        return "lapse" if tactless or astray or sentence in self.said else None


def _needs_set_words(text: str, say: Lines) -> bool:
    """What it is, what it keeps, doses and cautions are not left to a model."""
    pack = pack_of(text, say.scene.pack)
    unfit = listening.is_secret(text) or noticing.is_for_staff(text, pack)
    refused = wishes.to_keep(text, pack) and (unfit or not say.scene.can_remember)
    return bool(
        say.asked in ("dose", DOORSTEP)
        or refused
        or fixed_answer(text, say.scene)
        or pack.remembering.known.search(fold(text))
        or caution(Remark(text, pack), say)
    )


def _calling(calls: list[ToolCall], text: str) -> Message:
    def described(call: ToolCall) -> dict[str, object]:
        function = {"name": call.name, "arguments": tools.as_json(call.arguments)}
        return {"id": call.id, "type": "function", "function": function}

    return Message(role="assistant", content=text, tool_calls=list(map(described, calls)))
