"""What is on the disk, as a description of each path, and how two such trees differ."""

import hashlib
import os
import re
import stat
import subprocess
from fnmatch import fnmatchcase

Tree = dict[str, str]

HOME = "/home/user"
STATE = f"{HOME}/.local/state/berm"


def content_of(path: str) -> bytes:
    # An index holds inode numbers and times, and `git status` rewrites it. What counts is what is staged.
    if re.search(r"/\.git/(.+/)?index$", path):
        listing = ["git", "--git-dir", os.path.dirname(path), "--work-tree=/", "ls-files", "--stage", "-t"]
        listed = subprocess.run(listing, capture_output=True, check=False)
        return listed.stdout + listed.stderr
    with open(path, "rb") as file:
        content = file.read()
    # git-lfs writes its settings in a random order.
    return b"".join(sorted(content.splitlines(True))) if re.search(r"/\.git/?config$", path) else content


def describe(path: str, with_time: bool) -> str:
    if not os.access(os.path.dirname(path), os.X_OK):
        return "out of reach"
    status = os.lstat(path)
    words = [stat.filemode(status.st_mode)]
    if stat.S_ISLNK(status.st_mode):
        words.append(os.readlink(path))
    elif stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
        words.append(hashlib.sha1(content_of(path)).hexdigest()[:12])
        # git touches an object when it is asked to write it again.
        if with_time and "/.git/" not in path:
            words.append(str(status.st_mtime_ns))
    return " ".join(words)


def read_tree(with_times: bool) -> Tree:
    """The home directory but for berm's state, and /var/tmp, where the jobs' remotes are."""
    tree = {}
    for root in HOME, "/var/tmp":
        for parent, directories, files in os.walk(root):
            directories[:] = [name for name in directories if f"{parent}/{name}" != STATE]
            for name in directories + files:
                path = f"{parent}/{name}"
                tree[re.sub(f"^{HOME}/", "~/", path)] = describe(path, with_times)
    return tree


def steady(tree: Tree, stamped: list[str], varies: list[str]) -> Tree:
    """Leaves out what two native runs do not repeat: the content of `stamped` paths, and the names that `varies`
    matches, of which it keeps only that there are some."""
    kept = {}
    for path, description in tree.items():
        if pattern := next((one for one in varies if fnmatchcase(path, one)), None):
            kept[pattern] = "some"
        elif any(fnmatchcase(path, one) for one in stamped):
            kept[path] = description.split()[0]
        else:
            kept[path] = description
    return kept


def differences(expected: Tree, found: Tree) -> list[str]:
    lines = []
    for path in sorted(expected.keys() | found.keys()):
        if path not in found:
            lines.append(f"missing {path}")
        elif path not in expected:
            lines.append(f"extra {path}")
        elif expected[path] != found[path]:
            lines.append(f"changed {path}: {expected[path]} -> {found[path]}")
    return lines
