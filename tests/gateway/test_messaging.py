"""Chats by text: what they share with the programme, and what becomes of mail that is left."""

import asyncio
import shutil
from datetime import timedelta

import pytest
from twilio.http import HttpClient
from twilio.http.response import Response
from twilio.rest import Client

from adapters.chat.messenger import Incoming
from adapters.telephony.twilio.simulator import NUMBER
from gateway.messaging import mailboxes, text_chat
from gateway.messaging.mailboxes import LEASE_SECONDS, Mailboxes
from gateway.spool import Spool
from memory.basics import now
from memory.tombstones import Tombstones
from tests.support.running import ANA, BILL, HERS, MAY, ROTA, SUSAN, holding, turns
from tests.support.texting import Echo, OnTwilio, voice_note
from tests.support.waiting import eventually

DIZZY = "I feel a bit dizzy"


class Stuck:
    async def reply(self, scene):
        await asyncio.Event().wait()
        yield ""


@pytest.fixture
def phone(carrier):
    return OnTwilio(carrier)


@pytest.fixture
def dead(store, tmp_path):
    """The mailboxes of a replica that will answer nothing."""
    return Mailboxes(store, Tombstones(store), Spool(tmp_path / "dead"))


def incoming(text, sender=MAY, **more):
    return Incoming("twilio", text, f"{sender} {NUMBER}", text, sender.split(":")[-1], **more)


async def test_sms_and_whatsapp_are_one_chat_and_replies_are_as_the_sdk_sends_them(
    start, carrier, phone
):
    kinline, sent = await start(Echo()), []
    assert "I keep notes" in await phone.ask(kinline, "Roses")
    assert await OnTwilio(carrier, "whatsapp:").ask(kinline, "Tulips") == "You wrote: Tulips"

    class Recorder(HttpClient):
        def request(self, method, uri, params=None, data=None, *more, **options):
            sent.append(data)
            return Response(201, "{}")

    twilio = Client("AC1", "token", http_client=Recorder(None, is_async=False))
    for prefix, page in zip(("", "whatsapp:"), carrier.pages, strict=True):
        twilio.messages.create(to=prefix + MAY, from_=prefix + NUMBER, body=page.words)
    assert sent == [page.form for page in carrier.pages]


async def test_stop_blocks_replies_but_not_screening_and_start_undoes_it(
    kinline, carrier, phone, caplog
):
    await kinline.enrol()
    await phone.post(kinline, phone.message("ARRET") | {"OptOutType": "STOP"})
    assert (await kinline.get(HERS))["caller"]["do_not_call"]
    carrier.stopped.add(MAY)
    await phone.write(kinline, "I can't breathe")
    await kinline.alert_with(level="emergency")
    await eventually(lambda: "was not sent" in caplog.text)
    carrier.stopped.clear()
    assert "Welcome back" in await carrier.text_in(MAY, "Start", kinline.url)
    assert not (await kinline.get(HERS))["caller"]["do_not_call"] and len(carrier.blocked) == 1

    await kinline.post("/v1/callers", phone=MAY, display_name="Joe")
    await carrier.text_in(MAY, "STOP", kinline.url)
    assert "care team" in await carrier.text_in(MAY, "START", kinline.url)
    assert all(each.caller.do_not_call for each in await kinline.gateway.records.people.at(MAY))


async def test_a_safety_question_that_gets_no_answer_pages(kinline, carrier, phone, monkeypatch):
    monkeypatch.setattr(text_chat.TextChat, "safety_answer_seconds", 0.5)
    await kinline.enrol()
    assert "?" in await phone.ask(kinline, DIZZY)
    assert "911" in await phone.reply()
    assert "[no answer]" in (await kinline.alert_with(level="emergency"))["words"]


async def test_a_no_answers_whatever_asked_last(start, clock, carrier, phone, tmp_path):
    kinline, other = await start(), await start(data_dir=tmp_path / "other")
    warfarin = [{"name": "Warfarin", "times": ["09:30"]}]
    await kinline.schedule(call_time=None, remind_by="text", medications=warfarin)
    await kinline.catch_up()
    clock.set("09:30")
    assert "Have you taken it?" in await phone.reply()
    await phone.ask(kinline, DIZZY)
    assert await carrier.text_in(MAY, "No", other.url) is None
    await phone.reply()
    assert (await kinline.dose_with(reminder="sent"))["report"] == "unknown"
    assert await carrier.text_in(MAY, "I have taken my tablets", other.url)
    await kinline.dose_with(report="taken")
    assert "emergency" not in [alert["level"] for alert in await kinline.alerts()]


async def test_only_an_ok_confirms_the_day_and_some_texts_open_no_chat(
    kinline, clock, carrier, phone
):
    await kinline.plan(**ROTA)
    await kinline.schedule()
    await kinline.enrol(BILL, pin="1234")
    assert await carrier.text_in(ANA, "On my way home", kinline.url) is None
    assert "short answers" in await carrier.text_in(BILL, "What am I allergic to?", kinline.url)
    assert await carrier.text_in(MAY, "我正在开车，已开启驾驶专注模式。", kinline.url)
    assert await carrier.text_in("88202", "Your code is 1234", kinline.url) is None
    await phone.ask(kinline, "I planted roses")
    assert (await kinline.roll())[0]["state"] == "waiting"
    await phone.ask(kinline, "I'm fine")
    await kinline.on_the_roll(state="confirmed", reason="text")
    assert {page.to for page in carrier.pages} == {MAY}


async def test_what_a_dead_replica_held_is_taken_up_but_whatsapp_is_not_answered_a_day_late(
    dead, start, clock, carrier, phone, caplog
):
    late = incoming("I can't breathe", f"whatsapp:{BILL}", at=now() - timedelta(hours=24))
    for message in (incoming("Roses"), incoming("Tulips"), late):
        await dead.put(message)
        await dead.hold(message.sender)
    kinline = await start(Echo())
    assert await kinline.gateway.records.mailboxes.hold(MAY) == []
    clock.jump(seconds=LEASE_SECONDS)
    assert [(await phone.reply())[-6:] for _ in range(2)] == [" Roses", "Tulips"]
    await kinline.alert_with(kinds=["breathing"])
    await eventually(lambda: "24 hours" in caplog.text)
    assert f"whatsapp:{BILL}" not in [page.to for page in carrier.pages]


async def test_a_message_that_the_store_missed_is_on_disk_before_it_is_acknowledged(
    start, redis, phone, tmp_path
):
    stuck = await start(Stuck(), reply_seconds=60)
    redis.kill()
    await phone.write(stuck, "Roses")
    left = shutil.copytree(tmp_path / "data" / "mail", tmp_path / "restarted" / "mail")
    await stuck.gateway.inbox.close()
    await start(Echo(), data_dir=left.parent)
    assert "You wrote: Roses" in await phone.reply()
    assert list(left.iterdir()) == []


async def test_erasure_takes_mail_that_is_still_waiting(kinline, dead, store, tmp_path):
    await kinline.enrol()
    await dead.hold(MAY)
    await dead.put(incoming("Roses"))
    spool = Spool(tmp_path / "data" / "mail")
    await spool.add(mailboxes._MESSAGE.dump_json(incoming("Tulips")).decode())
    assert await holding(store, "Roses")
    await kinline.http("DELETE", HERS)
    assert await holding(store, "Roses", MAY) == [] and await spool.names() == []


async def test_a_full_mailbox_refuses_a_message_and_still_screens_it(
    kinline, dead, phone, monkeypatch
):
    monkeypatch.setattr(mailboxes, "MOST_WAITING", 1)
    await dead.hold(MAY)
    await phone.write(kinline, "Roses")
    plea = phone.message("I can't breathe")
    assert [await phone.post(kinline, plea) for _ in range(2)] == [503, 503]
    alert = await kinline.alert_with(kinds=["breathing"])
    assert (alert["caller"]["phone"], alert["words"]) == (MAY, "I can't breathe")


async def test_replies_stop_for_a_machine_and_never_go_to_a_barred_country(
    start, carrier, phone, monkeypatch, caplog
):
    monkeypatch.setattr(text_chat, "MOST_REPLIES", 1)
    kinline = await start(Echo(), dial_countries=["US"])
    await OnTwilio(carrier, number="+447400123456").write(kinline, "Hello")
    await eventually(lambda: "outside DIAL_COUNTRIES" in caplog.text)
    await phone.ask(kinline, "Roses")
    await phone.write(kinline, "Tulips")
    assert "911" in await phone.ask(kinline, "I can't breathe")
    assert [page.to for page in carrier.pages] == [MAY, MAY]
    await kinline.gateway.conversations.end_all(5)
    assert "Tulips" in turns(await kinline.wrapped_up(), "caller")


async def test_a_voice_note_that_opens_no_chat_is_still_screened(kinline, carrier, speech):
    await kinline.enrol()
    await kinline.enrol(BILL, display_name="Bill", pin="1234", emergency_contacts=[])
    await eventually(lambda: kinline.gateway.records.standby.with_contact(SUSAN))
    bill, susan = (OnTwilio(carrier, "whatsapp:", number) for number in (BILL, SUSAN))
    assert "Could you type it?" in await bill.ask(kinline, voice=b"nonsense")
    await kinline.alert_with(level="concern", words="[speech that could not be recognised]")
    for phone, words in ((bill, "I can't breathe"), (susan, "Mum has fallen and can't get up")):
        speech.transcripts.append(words)
        assert "911" in await phone.ask(kinline, voice=voice_note())
    raised = {(each["caller"]["phone"], each["level"]) for each in await kinline.alerts()}
    assert raised == {(BILL, "emergency"), (MAY, "emergency")}
    await eventually(lambda: not kinline.gateway.inbox._live)
    assert (len(bill.received), len(susan.received)) == (2, 1)


async def test_a_voice_note_behind_a_picture_is_heard(kinline, phone, speech):
    speech.transcripts.append("I can't breathe")
    form = phone.message(voice=voice_note())
    form |= {"NumMedia": "2", "MediaUrl1": form["MediaUrl0"], "MediaContentType1": "audio/ogg"}
    await phone.post(kinline, form | {"MediaContentType0": "image/jpeg"})
    await kinline.alert_with(kinds=["breathing"])


async def test_a_text_that_cannot_be_sorted_is_still_screened(kinline, carrier, monkeypatch):
    async def failing(*_):
        raise RuntimeError("on purpose")

    monkeypatch.setattr(kinline.gateway.texts, "sort", failing)
    await carrier.text_in(MAY, "I've fallen and can't get up", kinline.url)
    await kinline.alert_with(kinds=["fall"])
