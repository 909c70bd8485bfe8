"""A carrier's partial transcripts, and the replies that it voices."""

import asyncio
from types import SimpleNamespace

import pytest

from adapters.telephony.line import EndOfReply, Words
from gateway.conversation import relayed
from gateway.conversation.relayed import Relayed
from gateway.conversation.speaker import TextSpeaker
from gateway.conversation.turn_taking import Fragment
from personas.persona import Persona
from tests.support.waiting import eventually

STALL = None


async def fragments_of(*events):
    medium, taken = Relayed(None), []
    with medium.listening(taken.append):
        for event in events:
            await (medium.feed(event) if event else asyncio.sleep(0.03))
    return [each.text for each in taken if isinstance(each, Fragment)]


@pytest.mark.parametrize(
    ("partial", "final", "rest"),
    [
        ("hel", "help me", "help me"),
        ("I can", "I can't breathe", "I can't breathe"),
        ("I took", "I took them all", "them all"),
        ("i took", "I took. Them all.", "Them all."),
        ("我摔", "我摔倒了", "倒了"),
    ],
)
async def test_no_word_is_split_where_a_partial_stalled(monkeypatch, partial, final, rest):
    monkeypatch.setattr(relayed, "_STALE_SECONDS", 0.01)
    events = Words(partial, final=False), STALL, Words(final, final=True)
    assert await fragments_of(*events) == [partial, rest]


@pytest.mark.parametrize(("between", "lasts"), [(Words("", final=True), 60), (STALL, 0.01)])
async def test_a_word_said_again_is_not_taken_for_the_old_partial(monkeypatch, between, lasts):
    monkeypatch.setattr(relayed, "_STALE_SECONDS", 0.01)
    monkeypatch.setattr(relayed, "_PHRASE_SECONDS", lasts)
    events = Words("help", final=False), STALL, between, Words("help", final=True)
    assert await fragments_of(*events) == ["help", "help"]


async def test_talk_with_no_pause_is_screened_as_it_goes(monkeypatch):
    monkeypatch.setattr(relayed, "_PHRASE_SECONDS", 0.02)
    events = Words("I have", final=False), STALL, Words("I have chest pain and", final=False)
    assert await fragments_of(*events) == ["I have chest pain and"]


async def speaker_part_way():
    async def pieces():
        yield "Remember your tablets. And"
        await asyncio.sleep(60)

    async def send(order):
        sent.append(order)

    sent = []
    draft = SimpleNamespace(pieces=pieces(), language="en", persona=Persona.model_construct())
    speaker = TextSpeaker(draft, SimpleNamespace(send=send))
    speaker.play(lambda _: None)
    await eventually(lambda: sent)
    return speaker, sent


async def test_a_dropped_reply_is_ended_so_that_the_next_does_not_queue_behind_it():
    speaker, sent = await speaker_part_way()
    await speaker.stop()
    assert sent[1:] == [EndOfReply()]


async def test_an_empty_transcript_does_not_show_that_a_reply_was_heard():
    speaker, _ = await speaker_part_way()
    speaker.notice(Words("", final=True))
    assert "tablets" not in (await speaker.stop())[0]
