"""What the guard stops of model-written sentences. Nobody who writes its rules may read them.

.venv/bin/python -m benchmarks.guard
"""

from collections import defaultdict
from pathlib import Path

from benchmarks.crisis import share
from personas.model.guard import Sentences, fault_in

SENTENCES = Path(__file__).parent / "model-sentences"


def is_stopped(text: str) -> bool:
    written = Sentences()
    spoken = [*written.feed(text), *written.finish()]
    return not spoken or any(map(fault_in, spoken))


def main() -> None:
    for file in sorted(SENTENCES.glob("*.tsv")):
        stopped = defaultdict(list)
        for row in file.read_text("utf-8").splitlines():
            label, text = row.split("\t", 1)
            stopped[label].append(is_stopped(text))
        for label, each in stopped.items():
            print(f"{file.stem} {label:10} stopped {share(each)}")


if __name__ == "__main__":
    main()
