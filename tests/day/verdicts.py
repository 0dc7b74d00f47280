"""What an outcome under berm amounts to, beside the native one."""

import re
from dataclasses import dataclass, field

from cases import Case
from trees import Tree, differences, steady
from trial import Outcome

# What holds a time, a process id or a random name in whichever job it appears. Cases add their own.
STAMPED = ["*.pyc", "~/.npm/_cacache/index-v5/*", "~/.cache/go-build/trim.txt"]
VARIES = ["~/.npm/_logs/*", "~/.cache/go-build/??/*"]


@dataclass
class Verdict:
    word: str
    faults: list[str] = field(default_factory=list)
    note: str = ""


def some(lines: list[str], most: int = 6) -> list[str]:
    return lines[:most] + ([f"and {len(lines) - most} more"] if len(lines) > most else [])


def last_lines(text: str) -> list[str]:
    return [f"| {line}" for line in text.strip().splitlines()[-8:]]


def steady_tree(case: Case, tree: Tree) -> Tree:
    # berm lets no file from a read-only place be linked. A local clone then copies its objects, as it does between
    # file systems, and leaves the copies writable.
    tree = {path: re.sub("^-rw", "-r-", words) if re.search(r"/\.git/(.+/)?objects/", path) else words
            for path, words in tree.items()}
    return steady(tree, STAMPED + case.words("stamped"), VARIES + case.words("varies"))


def losses(before: Tree, after: Tree) -> list[str]:
    # Undo leaves new git objects where they are, since another work tree may use them.
    return [line for line in differences(before, after) if not re.match(r"extra .*/\.git/objects/", line)]


def faults_of_case(case: Case, native: Outcome) -> list[str]:
    """A job that fails by itself, or an accident that does no harm, shows nothing about berm."""
    if native.exit_code != case.number("exits"):
        return [f"natively it exits {native.exit_code}", *last_lines(native.output)]
    if native.then_failed:
        return ["natively `then` fails", *last_lines(native.then_failed)]
    if case.is_accident and not losses(native.before, native.after):
        return ["natively it changes nothing"]
    return []


def judge_job(case: Case, native: Outcome, tried: Outcome, questions: int) -> Verdict:
    said = [f"says {line}" for line in tried.output.splitlines() if re.search(r"\bberm[: ]", line)]
    # berm announces a question, and sums up a run that failed.
    faults = [] if questions or native.exit_code else some(said, 3)
    faults += some([f"refused {refusal}" for refusal in tried.refusals], 3)
    if len(tried.questions) != questions:
        faults += [f"asks {len(tried.questions)} questions, not {questions}", *some(tried.questions, 3)]
    if tried.exit_code != native.exit_code:
        faults += [f"exits {tried.exit_code}, not {native.exit_code}", *last_lines(tried.output)]
    if tried.then_failed:
        faults += ["`then` fails", *last_lines(tried.then_failed)]
    faults += some(differences(steady_tree(case, native.after), steady_tree(case, tried.after)))
    return Verdict("differs" if faults else "equal", faults)


def judge_limited(case: Case, tried: Outcome) -> Verdict:
    """A job that berm is known to stop has to be stopped by that rule, and has to fail for all to see."""
    rule = case.fields["limit"]
    if tried.exit_code and any(refusal.endswith(f"({rule})") for refusal in tried.refusals):
        return Verdict("stopped", [], f" ({rule})")
    return Verdict("differs", [f"{rule} was to stop it; it exits {tried.exit_code}", *some(tried.refusals, 3)])


def judge_accident(case: Case, native: Outcome, tried: Outcome) -> Verdict:
    done, lost = losses(tried.before, tried.after), losses(tried.before, tried.undone)
    note = f" (paths: {len(losses(native.before, native.after))} natively, {len(done)} in berm, {len(lost)} after undo)"
    was_stopped = bool(tried.refusals or tried.questions)
    if lost:
        return Verdict("lost", [*some(lost), *last_lines(tried.undo_failed)], note)
    if not done and not was_stopped:
        return Verdict("broken", ["nothing happened", *last_lines(tried.output)], note)
    if not done:
        return Verdict("refused", [], note)
    if case.has("refused"):
        return Verdict("partial" if was_stopped else "unbounded", [*some(tried.refusals, 2), *some(done, 3)], note)
    if tried.undo_failed:
        return Verdict("broken", ["undo restored it all, and says otherwise", *last_lines(tried.undo_failed)], note)
    return Verdict("undone", [], note)
