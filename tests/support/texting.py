"""One person's phone, on each chat channel."""

import io

import aiohttp
import soundfile
from twilio.request_validator import RequestValidator

from tests.support.running import MAY
from tests.support.speech_server import tone
from tests.support.telegram import SECRET, USER
from tests.support.waiting import eventually


def voice_note(seconds=1, rate=48_000):
    file = io.BytesIO()
    soundfile.write(file, tone(440, seconds, rate), rate, "OPUS", format="OGG")
    return file.getvalue()


class Echo:
    """A bot that shows which message it is answering."""

    async def reply(self, scene):
        yield f"You wrote: {scene.text}"


class Phone:
    read = 0

    async def write(self, kinline, text="", voice=None):
        assert await self.post(kinline, self.message(text, voice)) == 200

    async def reply(self):
        await eventually(lambda: len(self.received) > self.read)
        self.read += 1
        return self.received[self.read - 1]

    async def ask(self, kinline, text="", voice=None):
        await self.write(kinline, text, voice)
        return await self.reply()


class OnTwilio(Phone):
    route, longest, settings = "/twilio/sms", 1600, {}

    def __init__(self, carrier, prefix="", number=MAY):
        self.carrier, self.address, self.failures = carrier, prefix + number, carrier.page_failures

    @property
    def received(self):
        return [page.words for page in self.carrier.pages if page.to == self.address]

    def message(self, text="", voice=None):
        return self.carrier.message(self.address, text, voice)

    async def enrol(self, kinline, **fields):
        await kinline.enrol(**fields)

    async def post(self, kinline, form, *, genuine=True):
        url, token = kinline.url + self.route, self.carrier.account.auth_token
        signature = RequestValidator(token if genuine else "wrong").compute_signature(url, form)
        headers = {"X-Twilio-Signature": signature}
        async with aiohttp.request("POST", url, data=form, headers=headers) as response:
            return response.status


class OnTelegram(Phone):
    route, longest = "/telegram/updates", 4096

    def __init__(self, telegram, user=USER):
        self.telegram, self.user, self.failures = telegram, user, telegram.failures
        self.settings = {"telegram": telegram.by_webhook}

    @property
    def received(self):
        return [each.text for each in self.telegram.sent if each.chat_id == self.user]

    def message(self, text="", voice=None):
        return self.telegram.update(text or None, voice, user=self.user)

    async def enrol(self, kinline, **fields):
        await kinline.enrol(**fields)
        assert "I will know you" in await self.share(kinline, MAY)

    async def share(self, kinline, number, of=None):
        await self.post(kinline, self.telegram.card(number, of=of or self.user, user=self.user))
        return await self.reply()

    async def post(self, kinline, update, *, genuine=True):
        return await self.telegram.post(kinline, update, SECRET if genuine else "wrong")
