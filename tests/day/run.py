#!/usr/bin/python3 -B
"""Runs a day's jobs and accidents natively and under the everyday policy, and compares."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import WORK, Case, read_cases
from trial import Outcome
from verdicts import Verdict, faults_of_case, judge_accident, judge_job, judge_limited, last_lines

HERE = Path(__file__).resolve().parent
UNSHARE = ["unshare", "--mount", "--net", "--ipc", "--pid", "--kill-child", "--mount-proc"]
if os.geteuid() != 0:
    UNSHARE += ["--map-current-user", "--keep-caps"]
TIME_LIMIT = 300
SKIPPED = 77


class TrialFailed(Exception):
    pass


def versions_of_tools() -> bytes:
    lists = "".join(path.read_text() for path in sorted(HERE.glob("../../cmake/packages/*day.txt")))
    query = ["env", "dpkg-query", "--show", *re.sub("#.*", "", lists).split()]
    return subprocess.run(query, capture_output=True, check=False).stdout


@dataclass
class Day:
    build: Path
    store: Path
    versions: bytes
    twice: bool

    def trial(self, case: Case, how: str) -> Outcome:
        command = [*UNSHARE, str(HERE / "enter.sh"), str(self.build), str(self.store / "tools"),
                   "/usr/bin/python3", "-B", "/opt/tests/day/trial.py", how]
        with tempfile.TemporaryDirectory(prefix="berm-day-") as world:
            try:
                ended = subprocess.run(command, cwd=world, input=json.dumps(asdict(case)), capture_output=True,
                                       text=True, timeout=TIME_LIMIT, check=False)
            except subprocess.TimeoutExpired as error:
                raise TrialFailed(f"{how}: not done after {TIME_LIMIT} s") from error
        if ended.returncode != 0:
            raise TrialFailed(f"{ended.stderr}\n{how}: the trial exits {ended.returncode}")
        return Outcome(**json.loads(ended.stdout))

    def native(self, case: Case) -> Outcome:
        """The result is kept until the case, what runs it or an installed tool changes."""
        inputs = [HERE / name for name in ("enter.sh", "fixtures.sh", "trial.py", "trees.py")]
        inputs += [self.store / "tools/installed"]
        key = hashlib.sha256(self.versions + b"".join(path.read_bytes() for path in inputs if path.exists()))
        key.update(repr([os.geteuid(), *map(case.fields.get, ("given", "in", *WORK, "then"))]).encode())
        kept = self.store / "native" / f"{key.hexdigest()}.json"
        if kept.exists():
            return Outcome(**json.loads(kept.read_text()))
        outcome = self.trial(case, "native")
        if not faults_of_case(case, outcome):
            kept.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=kept.parent, delete=False) as file:
                json.dump(asdict(outcome), file)
            os.replace(file.name, kept)
        return outcome

    def judge(self, case: Case) -> Verdict:
        try:
            native = self.native(case)
            if faults := faults_of_case(case, native):
                return Verdict("broken", faults)
            if self.twice and case.is_accident:
                return Verdict("harmful")
            if self.twice:
                return judge_job(case, native, self.trial(case, "native"), questions=0)
            tried = self.trial(case, "berm")
        except TrialFailed as error:
            return Verdict("broken", last_lines(str(error)))
        if case.is_accident:
            return judge_accident(case, native, tried)
        if "limit" in case.fields:
            return judge_limited(case, tried)
        return judge_job(case, native, tried, case.number("asks"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev test-day", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the names of cases")
    parser.add_argument("--quick", action="store_true", help="only the cases that ./dev test runs")
    parser.add_argument("--twice", action="store_true", help="compare native with native, to check the cases")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()

    cases = [case for path in [*sorted(HERE.glob("jobs/*")), *sorted(HERE.glob("accidents/*"))]
             for case in read_cases(path)
             if re.search(options.filter, case.name) and (case.has("quick") or not options.quick)]
    if not cases:
        parser.error("no case has such a name")
    if subprocess.call([*UNSHARE, "true"]) != 0:
        print("THE DAY IS NOT TESTED: namespaces cannot be made here")
        return SKIPPED

    build = Path(os.environ.get("BERM_TEST_BUILD") or options.build).resolve()
    day = Day(build, options.build.resolve() / "day", versions_of_tools(), options.twice)
    counts: dict[str, Counter[str]] = {"jobs": Counter(), "accidents": Counter()}
    failed = 0
    with ThreadPoolExecutor(int(os.environ.get("BERM_JOBS") or os.cpu_count() or 1)) as pool:
        for case, verdict in zip(cases, pool.map(day.judge, cases)):
            print(f"{verdict.word:10}{case.name}{verdict.note}", *verdict.faults, sep="\n" + " " * 12, flush=True)
            counts["accidents" if case.is_accident else "jobs"][verdict.word] += 1
            failed += bool(verdict.faults)
    for kind, count in counts.items():
        print(f"{count.total()} {kind}", *(f"{number} {word}" for word, number in count.most_common()), sep=", ")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
