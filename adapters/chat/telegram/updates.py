"""Reads an update. Only what one person sends to the bot in private is a message."""

import logging
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from adapters.chat.messenger import Incoming

log = logging.getLogger(__name__)

NAME = "telegram"
KINDS = ["message", "edited_message"]  # an edit may add the words that matter

_Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class _Chat(BaseModel):
    id: _Id
    type: str


class _User(BaseModel):
    id: int
    language_code: str = ""


class _File(BaseModel):
    file_id: str


class _Sticker(BaseModel):
    emoji: str = ""


class _Contact(BaseModel):
    phone_number: str
    user_id: int | None = None


class _Message(BaseModel):
    chat: _Chat
    sender: _User = Field(alias="from")
    text: str = ""
    caption: str = ""
    sticker: _Sticker = _Sticker()
    voice: _File | None = None
    audio: _File | None = None
    video_note: _File | None = None
    contact: _Contact | None = None

    @property
    def own_number(self) -> str | None:
        """Anybody can send somebody else's card."""
        if self.contact and self.contact.user_id == self.sender.id:
            return f"+{self.contact.phone_number.removeprefix('+')}"
        return None


class _Update(BaseModel):
    update_id: _Id
    message: _Message | None = None
    edited_message: _Message | None = None


def read_update(raw: object, bot_id: str) -> Incoming | None:
    try:
        update = _Update.model_validate(raw)
    except ValidationError as error:
        fields = ", ".join(".".join(map(str, each["loc"])) for each in error.errors())
        log.warning("A Telegram update is ignored, since this cannot be read: %s", fields or "all")
        return None
    message = update.message or update.edited_message
    if not message or message.chat.type != "private":
        log.info("Telegram update %d is no private message, and is ignored", update.update_id)
        return None
    greets, sound = message.text == "/start", message.voice or message.audio or message.video_note
    return Incoming(
        NAME,
        f"{bot_id}:{update.update_id}",
        str(message.chat.id),
        "" if greets else message.text or message.caption or message.sticker.emoji,
        voice=sound.file_id if sound else None,
        card=message.own_number,
        greets=greets,
        language=message.sender.language_code.partition("-")[0] or None,
    )
