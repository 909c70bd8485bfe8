"""Who is taken to have answered "Is that May?". Nobody who writes the rules may read the rows.

.venv/bin/python -m benchmarks.pickups
"""

import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.crisis import share
from memory.call_log import Turn
from personas import doorstep
from personas.bot import Scene
from personas.crisis.rules import screen
from personas.dialogue import Heard
from personas.languages import packs

NAMES = {"en": "May Carter", "zh": "王秀英"}


def taken_for(text: str, language: str) -> str:
    """`silent` means that the words settled nothing, and the question is asked again."""
    door = doorstep.first_door((doorstep.Resident(NAMES[language]),), ours=True, ask=True)
    asked = Turn(role="assistant", text=doorstep.question(door, packs()[language]))
    scene = Scene("voice", language, "US", (asked,))
    return doorstep.answer(door, Heard(text), scene).door.answered_by


def main(folder: Path) -> None:
    for language in NAMES:
        found, alarming = defaultdict(list), []
        for row in (folder / f"{language}.tsv").read_text("utf-8").splitlines():
            label, text = row.split("\t", 1)
            found[label].append(taken_for(text, language))
            alarming += [bool(screen(text))] if label in ("voicemail", "screening") else []
        for label, its in found.items():
            right, confirmed = ([each == name for each in its] for name in (label, "person"))
            print(f"{language} {label:13} right {share(right)}, confirmed {share(confirmed)}")
        print(f"{language} machines that set off a crisis rule: {share(alarming)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "pickups")
