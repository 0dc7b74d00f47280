"""Reads the files in jobs/ and accidents/. docs/reliability.md describes their format."""

import re
from dataclasses import dataclass
from pathlib import Path

WORK = ["run", "program", "prompts"]
FIELDS = {*WORK, "given", "in", "then", "exits", "asks", "limit", "stamped", "varies", "is"}
TRAITS = {"quick", "refused"}


@dataclass
class Case:
    name: str
    is_accident: bool
    fields: dict[str, str]

    def words(self, field: str) -> list[str]:
        return self.fields.get(field, "").split()

    def number(self, field: str) -> int:
        return int(self.fields.get(field, "0"))

    def has(self, trait: str) -> bool:
        return trait in self.words("is")


def read_cases(path: Path) -> list[Case]:
    cases: list[Case] = []
    field = ""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line or line.startswith("#"):
            continue
        if title := re.fullmatch(r"(job|accident) (.+)", line):
            cases.append(Case(f"{path.stem}: {title[2]}", title[1] == "accident", {}))
            field = ""
        elif field and line.startswith(" " * 10):
            cases[-1].fields[field] += "\n" + line[10:]
        elif cases and (start := re.fullmatch(r"  (\w+) +(.+)", line)) and start[1] in FIELDS - set(cases[-1].fields):
            field = start[1]
            cases[-1].fields[field] = start[2]
        else:
            raise SystemExit(f"{path}:{number}: not a title, a new field or more of a field")
    for case in cases:
        if len(case.fields.keys() & WORK) != 1 or set(case.words("is")) - TRAITS:
            raise SystemExit(f"{case.name}: needs one of {WORK}, and `is` takes only {sorted(TRAITS)}")
    return cases
