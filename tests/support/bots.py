import asyncio


class ScriptedBot:
    name = "scripted"

    def __init__(self, *replies):
        self.replies, self.cancelled = replies, 0

    async def reply(self, scene):
        number = sum(turn.role == "caller" for turn in scene.turns)
        for piece in self.replies[min(number, len(self.replies) - 1)]:
            try:
                await asyncio.sleep(piece if isinstance(piece, int) else 0)
            except asyncio.CancelledError:
                self.cancelled += 1
                raise
            if not isinstance(piece, int):
                yield piece
