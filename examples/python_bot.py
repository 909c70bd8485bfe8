"""A front desk, inside the gateway's own process. Run it in place of `kinline serve`."""

import asyncio

from kinline import HangUp, Scene, Transfer, serve


class FrontDesk:
    async def reply(self, scene: Scene):
        if scene.text is None:
            yield f"Hello, {scene.caller_name or 'there'}. What can I do for you?"
        elif "manager" in scene.text.lower():
            yield "One moment, please."
            yield Transfer("+12025550199")
        elif "bye" in scene.text.lower():
            yield "Goodbye."
            yield HangUp()
        elif "open" in scene.text.lower():
            yield "We are open from nine to five."
        # If it yields nothing, the offline companion answers.


asyncio.run(serve(FrontDesk()))
