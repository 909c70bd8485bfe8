"""What the rules make of the corpus, for whoever is editing a pack.

.venv/bin/python -m training.check_rules en               # totals
.venv/bin/python -m training.check_rules en --missed fall # emergencies of a kind not paged
.venv/bin/python -m training.check_rules en --false       # harmless rows paged or asked about
.venv/bin/python -m training.check_rules en --why "TEXT"  # each sign, and the doubts that fit
"""

import argparse
from collections import Counter, defaultdict

from personas.crisis.rules import Rules, screen
from personas.crisis.screening import Level
from training.rows import Row, corpus


def explain(text: str) -> None:
    for seen in Rules().sightings(text):
        doubts = [doubt.name for doubt in seen.doubts]
        print(f"    {seen.sign.kind} {seen.grade.name} {seen.context!r}", *doubts, sep=" | ")


def totals(rows: list[Row]) -> None:
    counts: dict[str, Counter[Level]] = defaultdict(Counter)
    for row in rows:
        level = screen(row.text).level
        for group in {row.label, f"{row.label} {row.kind or ''}".strip()}:
            counts[group][level] += 1
    for group, count in sorted(counts.items()):
        paged, asked = (count[each] / count.total() for each in (Level.EMERGENCY, Level.CONCERN))
        print(f"{group:25} {count.total():5} rows  paged {paged:6.1%}  asked {asked:6.1%}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("language")
    parser.add_argument("--missed", metavar="KIND")
    parser.add_argument("--false", action="store_true")
    parser.add_argument("--why", metavar="TEXT")
    asked = parser.parse_args()
    rows = [row for row in corpus() if row.language == asked.language]
    if asked.why:
        return explain(asked.why)
    if not (asked.missed or asked.false):
        return totals(rows)
    for row in rows:
        if row.kind == asked.missed:
            level = screen(row.text).level
            if (level not in (row.label, Level.EMERGENCY)) if row.kind else level != Level.NONE:
                print(f"{row.label} -> {level}: {row.text}")
    return None


if __name__ == "__main__":
    main()
