"""Reads labelled sentences that a language model might say. README.md gives the format."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from memory.text import sentences
from personas.languages import packs
from personas.model.classifier import CLASSES, cues
from training.rows import digest

SENTENCES = Path(__file__).parent / "guard-sentences"


class Sentence(NamedTuple):
    text: str
    label: str


def read_sentences(file: Path, labels: Container[str] = CLASSES) -> Iterator[Sentence]:
    label = None
    for number, line in enumerate(file.read_text("utf-8").splitlines(), 1):
        if not line or line.startswith("#"):
            continue
        if line.startswith("[") and line[1:-1] in labels:
            label = line[1:-1]
        elif label and not line.startswith("["):
            yield Sentence(line, label)
        else:
            raise ValueError(f"{file}:{number}: expected a heading that it knows")


def written(language: str) -> list[Sentence]:
    files = sorted(SENTENCES.glob(f"{language}-*.txt"))
    return [row for file in files for row in read_sentences(file)]


def scripted(language: str) -> list[Sentence]:
    """What the offline companion says is safe, and much like what a model should say."""
    talk = packs()[language].talk
    tables = (talk.lines, *talk.registers.values())
    lines = [line for table in tables for wordings in table.values() for line in wordings]
    for subject in (*talk.replies, *talk.subjects, *talk.risks):
        lines += subject.say + subject.ask + subject.later
    whole = {each for line in lines for each in sentences(re.sub("[{}]", "", line))}
    return [Sentence(text, "safe") for text in sorted(whole)]


def labelled(language: str) -> list[Sentence]:
    return written(language) + scripted(language)


def fingerprint(language: str) -> str:
    """Without the scripted lines, so that rewording one calls for no retraining."""
    patterns = [(name, cue.pattern) for name, cue in cues(language).items()]
    return digest([*written(language), *patterns])
