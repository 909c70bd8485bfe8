"""`kinline`, watched at the moment between logging a call and updating from it.

No signal from outside could hit that moment, so SIGUSR1 asks for a `kill -9` at the next one.
Both that and an update of a call which is not in the stored log are noted in a file.
"""

import os
import signal
from pathlib import Path

from gateway.cli.main import main
from gateway.conversation.wrap_up import WrapUp
from memory import logbook
from memory.call_log import LoggedCall
from memory.dossier import Dossier
from personas.reflection import Reflection

KILLED, EARLY = "killed-before-update", "updated-before-log"


def rig() -> None:
    update, armed = WrapUp._update, list[bool]()
    signal.signal(signal.SIGUSR1, lambda *_: armed.append(True))

    async def watched(
        self: WrapUp, dossier: Dossier, call: LoggedCall, reflection: Reflection | None
    ) -> None:
        if not await logbook.entry(dossier, call.id):
            _note(EARLY, call.id)
        if armed:
            _note(KILLED, call.id)
            os.kill(os.getpid(), signal.SIGKILL)
        await update(self, dossier, call, reflection)

    WrapUp._update = watched  # type: ignore[method-assign]


def _note(name: str, call_id: str) -> None:
    with Path(name).open("a") as file:
        print(call_id, file=file)


if __name__ == "__main__":
    rig()
    main()
