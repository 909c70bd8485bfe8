"""Telegram on loopback. aiogram's models check each request, and write each update."""

import asyncio
import itertools
import time
from contextlib import suppress

import aiohttp
from aiogram import methods, types
from aiohttp import web

from tests.support.loopback import Loopback

TOKEN, SECRET = "123456:AAH-not_a_real_token", "a-secret-for-the-webhook"
USER = 7_000_000_042  # too big for 32 bits

_METHODS = {
    each.__api_method__: each
    for each in (methods.SendMessage, methods.GetUpdates, methods.SetWebhook, methods.GetFile)
}


class SimulatedTelegram(Loopback):
    def __init__(self):
        self.sent, self.polls, self.files = [], [], {}
        self.waiting = []  # updates that no offset has confirmed
        self.failures = []  # HTTP statuses for the next messages to get
        self.webhook = None
        self.polling = self.most_polling = 0
        self._ids, self._news = itertools.count(100), asyncio.Event()

    @property
    def by_polling(self):
        return {"bot_token": TOKEN, "api_url": self.url}

    @property
    def by_webhook(self):
        return self.by_polling | {"webhook_secret": SECRET}

    def routes(self):
        return [
            web.post(f"/v1/bot{TOKEN}/{{method}}", self._call),
            web.get(f"/v1/file/bot{TOKEN}/voice/{{id}}", self._download),
        ]

    def update(self, text=None, voice=None, *, user=USER, kind="message", chat="private", **more):
        number = next(self._ids)
        if voice is not None:
            self.files[str(number)] = voice
            more["voice"] = types.Voice(file_id=str(number), file_unique_id="u", duration=1)
        message = types.Message(
            message_id=number,
            date=int(time.time()),
            chat=types.Chat(id=user, type=chat),
            from_user=types.User(id=user, is_bot=False, first_name="May", language_code="en-GB"),
            text=text,
            **more,
        )
        update = types.Update(update_id=number, **{kind: message})
        return update.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)

    def card(self, number, *, of=USER, user=USER):
        contact = types.Contact(phone_number=number.lstrip("+"), first_name="May", user_id=of)
        return self.update(contact=contact, user=user)

    async def post(self, kinline, update, secret=SECRET):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
        url = f"{kinline.url}/telegram/updates"
        async with aiohttp.request("POST", url, json=update, headers=headers) as response:
            return response.status

    def queue(self, *updates):
        self.waiting += updates
        self._news.set()

    async def _call(self, request):
        method = _METHODS[request.match_info["method"]].model_validate(await request.json())
        assert not method.model_extra
        match method:
            case methods.SendMessage() if self.failures:
                status = self.failures.pop(0)
                refusal = {"ok": False, "error_code": status, "description": f"No: {request.path}"}
                advice = {"parameters": {"retry_after": 0}} if status == 429 else {}
                return web.json_response(refusal | advice, status=status)
            case methods.SendMessage():
                assert 0 < len(method.text.encode("utf-16-le")) <= 2 * 4096
                self.sent.append(method)
                result = {"message_id": next(self._ids)}
            case methods.SetWebhook():
                self.webhook, result = method, True
            case methods.GetFile():
                result = {"file_id": method.file_id, "file_path": f"voice/{method.file_id}"}
            case methods.GetUpdates():
                result = await self._poll(method)
        return web.json_response({"ok": True, "result": result})

    async def _poll(self, method):
        self.polls.append(method.offset)
        self.waiting = [each for each in self.waiting if each["update_id"] >= (method.offset or 0)]
        self.polling += 1
        self.most_polling = max(self.most_polling, self.polling)
        try:
            if not self.waiting:
                self._news.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), method.timeout)
        finally:
            self.polling -= 1
        return self.waiting

    async def _download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])
