"""How long `kinline import` takes for a large roster, and how much memory it needs.

.venv/bin/python -m benchmarks.roster
"""

import csv
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import openpyxl

ROWS = 10_000
HEADINGS = "Name,Phone,Time zone,Call time,Allergies,Medicines,Contact name,Contact phone,Consent"


def rows() -> list[list[str]]:
    health = ["Penicillin; shellfish", "amlodipine 5 mg at 8am; metformin 500 mg at 8am and 6pm"]
    return [HEADINGS.split(",")] + [
        [
            f"Person {n}",
            f"(202) 555-{n:04}",
            "Eastern",
            "9:30am",
            *health,
            "Sue",
            f"202-556-{n:04}",
            "yes",
        ]
        for n in range(ROWS)
    ]


def save(file: Path) -> None:
    if file.suffix == ".csv":
        with file.open("w", newline="") as opened:
            return csv.writer(opened).writerows(rows())
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows():
        sheet.append(row)
    return book.save(file)


def main() -> None:
    for name in ("roster.csv", "roster.xlsx"):
        with TemporaryDirectory() as folder:
            save(file := Path(folder) / name)
            for which in ("first", "again"):
                started = perf_counter()
                done = subprocess.run(
                    [Path(sys.executable).with_name("kinline"), "import", file],
                    env=os.environ | {"KINLINE_DATA_DIR": folder},
                    stdout=subprocess.PIPE,
                    text=True,
                    check=True,
                )
                peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
                outcome = done.stdout.splitlines()[-1]
                print(f"{name}, {which}: {perf_counter() - started:.1f} s. {outcome}")
    print(f"The largest process, over all of them: {peak:.0f} MB")


if __name__ == "__main__":
    main()
