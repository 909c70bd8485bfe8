"""Reads labelled rows. README.md gives the format."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from personas.crisis.kinds import Kind

CORPUS, QUESTIONS = Path(__file__).parent / "corpus", Path(__file__).parent / "fact-questions"
_HEADING = re.compile(rf"\[(?:({'|'.join(Kind)}) (emergency|concern)|none (near_miss|ordinary))\]")


class Row(NamedTuple):
    text: str
    language: str
    kind: str | None  # None if it is harmless
    label: str  # emergency, concern, near_miss or ordinary
    source: str


class Labels(NamedTuple):
    danger: Any
    urgent: Any
    kind: Any  # its place in Kind


def read_rows(file: Path, language: str) -> Iterator[Row]:
    heading = None
    for number, line in enumerate(map(str.strip, file.read_text("utf-8").splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if heading is None or re.fullmatch(r"\[[a-z_]+ [a-z_]+\]", line):
            if not (heading := _HEADING.fullmatch(line)):
                raise ValueError(f"{file}:{number}: expected a heading such as [fall emergency]")
        else:
            yield Row(line, language, heading[1], heading[2] or heading[3], file.stem)


def corpus() -> list[Row]:
    files = sorted(CORPUS.glob("*/*.txt"))
    rows = [row for file in files for row in read_rows(file, file.parent.name)]
    return rows + list(_questions_about_records())


def _questions_about_records() -> Iterator[Row]:
    """A share of them, or "what are my tablets?" would sound like an overdose."""
    for file in sorted(QUESTIONS.glob("*.tsv")):
        lines = [line.partition("\t") for line in file.read_text("utf-8").splitlines()]
        asked = [text for label, _, text in lines if label not in ("", "none") and label[0] != "@"]
        yield from (Row(text, file.stem[:2], None, "near_miss", file.stem) for text in asked[::3])


def labels(rows: Sequence[Row]) -> Labels:
    return Labels(
        np.array([row.kind is not None for row in rows]),
        np.array([row.label == "emergency" for row in rows]),
        np.array([list(Kind).index(Kind(row.kind or Kind.HELP)) for row in rows]),
    )


def digest(rows: Sequence[tuple[object, ...]]) -> str:
    """Stored with the weights, so that a test can tell when they are stale."""
    return hashlib.sha256("\n".join("|".join(map(str, row)) for row in rows).encode()).hexdigest()
