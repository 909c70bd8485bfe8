"""Reads labelled questions about key facts. README.md gives the format."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memory.text import fold
from personas.facts.classifier import CLASSES
from personas.facts.record import BUILT_IN, SELF
from personas.languages import packs
from personas.listening import is_question
from personas.pack import Pack
from training.rows import QUESTIONS, corpus

_ONE_REMARK_IN = 2


class Question(NamedTuple):
    text: str
    label: str
    record: dict[str, list[str]]


def read_questions(file: Path) -> Iterator[Question]:
    record: dict[str, list[str]] = {}
    for number, line in enumerate(file.read_text("utf-8").splitlines(), 1):
        label, _, text = line.partition("\t")
        if label == "@name":
            record = {each: [text] if each == SELF else [] for each in BUILT_IN}
        elif label.removeprefix("@") in record and label.startswith("@"):
            record[label[1:]].append(text)
        elif label in CLASSES and record and text:
            yield Question(text, label, record)
        elif line:
            raise ValueError(f"{file}:{number}: expected a label, a tab and some words")


def remarks(language: str, beside: list[Question]) -> list[Question]:
    """Ordinary talk from the crisis corpus, each beside somebody's record."""
    rows = [row for row in corpus() if (row.language, row.label) == (language, "ordinary")]
    told = [row.text for row in rows[::_ONE_REMARK_IN] if not _asks(row.text, packs()[language])]
    return [Question(text, "none", beside[n % len(beside)].record) for n, text in enumerate(told)]


def questions(language: str) -> list[Question]:
    files = sorted(QUESTIONS.glob(f"{language}-*.tsv"))
    rows = [row for file in files for row in read_questions(file)]
    return rows + remarks(language, rows)


def _asks(text: str, pack: Pack) -> bool:
    """Some of them ask for a key fact, and none says which."""
    return is_question(text, pack) and bool(pack.facts.cues["me"].search(fold(text)))
