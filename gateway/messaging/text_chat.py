"""A chat in which the person writes first, and each reply is a message on their phone."""

from dataclasses import replace

from gateway.conversation.chat import Chat, ChatLine, MessageId
from gateway.conversation.conversation import Conversation
from gateway.conversation.drafts import Draft
from memory.text import join
from personas.crisis.words import emergency_number
from personas.dialogue import Heard

# Two machines would answer each other for ever. Beyond these, words are only screened and stored.
MOST_REPLIES, MOST_IN_DANGER = 100, 200


class TextChat(Chat):
    safety_answer_seconds = 180  # a text is not read the moment that it comes

    def __init__(
        self, conversation: Conversation, line: ChatLine, idle_seconds: float, *, invites: bool
    ) -> None:
        """`invites` them to share their number."""
        super().__init__(conversation, line, idle_seconds)
        self._invites, self._replies = invites, 0

    async def _greet(self) -> None:
        """What a greeting must tell them goes with the first reply."""

    def _draft_answer(self, heard: Heard) -> Draft:
        conversation, draft = self._conversation, super()._draft_answer(heard)
        if not heard.lost or draft.is_about_safety:
            return draft
        scene = conversation.scene
        number = emergency_number(scene.pack, scene.country)
        words = scene.pack.programme.say("voice_note_lost", number=number)  # there is no keypad
        return replace(conversation.draft_words(words), heard=heard)

    def _draft_remark(self) -> Draft:
        conversation = self._conversation
        if conversation.scene.turns or conversation.may_be_in_danger:
            return super()._draft_remark()
        return conversation.greeting()

    async def _reply(self, draft: Draft, text: str, message_id: MessageId) -> str | None:
        self._replies += 1
        if self._replies > (MOST_IN_DANGER if draft.is_about_safety else MOST_REPLIES):
            text = ""
        elif not self._introduced and (draft.heard or "AI" not in text):  # a greeting may say so
            text = join([*self._introduction(draft), text])
        # In a crisis responders need the number most. A safety question is left to stand alone.
        if text and self._invites and (self._conversation.in_crisis or not draft.is_about_safety):
            text = join([text, self._conversation.scene.pack.programme.say("share_number")])
            self._invites = False
        return await super()._reply(draft, text, message_id)

    @property
    def _introduced(self) -> bool:
        """A reply that could not be sent is not among the turns."""
        return any(turn.role == "assistant" for turn in self._conversation.scene.turns)

    def _introduction(self, draft: Draft) -> list[str]:
        scene = self._conversation.scene
        say, known = scene.pack.say, scene.person or scene.context_missing
        lines = [say("disclosure")]
        if not (known or draft.is_about_safety):
            lines += [say("introduction"), "" if scene.anonymous else say("keeps_notes")]
        return [line for line in lines if line not in (draft.decision.words or "")]
