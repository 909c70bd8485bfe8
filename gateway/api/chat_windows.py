"""The chat windows that this process holds. A client can only find those of its own identity."""

from aiohttp import web

from gateway.api.chat_window import Window
from gateway.background import Background
from memory.callers import Handle

MOST_VACANT_EACH, MOST_VACANT = 8, 1000
_CLOSING_SECONDS = 6


class Windows:
    def __init__(self) -> None:
        self._windows: dict[tuple[Handle, str], Window] = {}
        self._tasks = Background()

    def find(self, who: Handle, name: str) -> Window:
        """A new one, if there is none of that name."""
        if (key := (who, name)) not in self._windows:
            self._make_room(who)
            self._windows[key] = Window()
            self._tasks.start(self._run(key, self._windows[key]))
        return self._windows[key]

    async def close(self, _: web.Application) -> None:
        for window in self._windows.values():
            window.close()
        await self._tasks.finish(_CLOSING_SECONDS)
        await self._tasks.stop()

    async def _run(self, key: tuple[Handle, str], window: Window) -> None:
        try:
            await window.run()
        finally:
            if self._windows.get(key) is window:
                del self._windows[key]

    def _make_room(self, who: Handle) -> None:
        """Somebody who opens window after window loses their own first."""
        vacant = [key for key, window in self._windows.items() if window.is_vacant]
        theirs = [key for key in vacant if key[0].subject == who.subject]
        for keys, most in ((theirs, MOST_VACANT_EACH), (vacant, MOST_VACANT)):
            if len(keys) >= most:
                self._windows.pop(keys[0]).close()
                return


WINDOWS = web.AppKey("windows", Windows)


def keep_windows(app: web.Application) -> None:
    app[WINDOWS] = Windows()
    app.on_shutdown.append(app[WINDOWS].close)
