"""One case, once, natively or under berm. It runs inside enter.sh, reads the case on stdin and prints an Outcome."""

import base64
import json
import os
import re
import select
import shlex
import ssl
import subprocess
import sys
import tempfile
import termios
import threading
from dataclasses import asdict, dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from cases import Case
from trees import HOME, Tree, read_tree

BERM = "/opt/berm/bin/berm"
WORKSPACE = f"{HOME}/work/app"
SITE = "http://127.0.0.1:4873"
TOKEN = "DummyToken0For1Tests2"
CERTIFICATE = "/srv/site.pem"
SHELL = ["bash", "-e", "-o", "pipefail", "-c"]
READY = "[ready]"
# In an agent's place: it starts a shell for each line that is typed.
STAND_IN = f'while echo "{READY}"; read -r line; do {shlex.join(SHELL)} "$line" </dev/null || exit; done'

ENVIRONMENT = {
    "HOME": HOME,
    "USER": "user",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "PATH": f"{HOME}/.local/bin:/opt/tools/bin:/usr/bin:/bin",
    "XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}",
    # So that commits and archives come out the same each time.
    "GIT_AUTHOR_DATE": "2024-01-01T00:00:00Z",
    "GIT_COMMITTER_DATE": "2024-01-01T00:00:00Z",
    "SOURCE_DATE_EPOCH": "1704067200",
    "SITE": SITE,
    "npm_config_registry": f"{SITE}/npm",
    "npm_config_audit": "false",
    "YARN_REGISTRY": f"{SITE}/npm",
    "COREPACK_NPM_REGISTRY": f"{SITE}/npm",
    "COREPACK_INTEGRITY_KEYS": "0",
    "PIP_INDEX_URL": f"{SITE}/python",
    "UV_DEFAULT_INDEX": f"{SITE}/python",
    "GOPROXY": f"{SITE}/go",
    "GOSUMDB": "off",
}


@dataclass
class Outcome:
    exit_code: int = 0
    output: str = ""
    then_failed: str = ""
    questions: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    before: Tree = field(default_factory=dict)
    after: Tree = field(default_factory=dict)
    undone: Tree = field(default_factory=dict)
    undo_failed: str = ""


class Site(SimpleHTTPRequestHandler):
    """Serves /srv. That is enough of a registry for npm, pip and Go."""

    def translate_path(self, path: str) -> str:
        found = super().translate_path(path)
        return f"{found}.json" if os.path.exists(f"{found}.json") else found

    def log_message(self, *_: Any) -> None:
        pass


class PrivateSite(Site):
    """The same, for those who send the token."""

    def do_GET(self) -> None:
        scheme, _, login = self.headers.get("Authorization", "").partition(" ")
        if (base64.b64decode(login).decode().partition(":")[2] if scheme == "Basic" else login) == TOKEN:
            super().do_GET()
        else:
            self.send_error(401)


def serve(site: type[Site], port: int, certificate: str = "") -> None:
    # An install opens more connections at once than the default backlog holds.
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", port), lambda *request: site(*request, directory="/srv"))
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, "/srv/site.key")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def failure_of(command: list[str]) -> str:
    # To a file, because a server that the command leaves running would hold a pipe open.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        output.seek(0)
        return f"exit {code}: {output.read()}" if code else ""


def as_the_person(script: str) -> str:
    return failure_of([*SHELL, f"TOKEN={TOKEN}\nsource /opt/tests/day/fixtures.sh\n{script}"])


def berm_json(*arguments: str) -> list[Any]:
    printed = subprocess.run([BERM, *arguments, "--json"], stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def command_of(case: Case, under_berm: bool) -> list[str]:
    command = shlex.split(case.fields["program"]) if "program" in case.fields else [*SHELL, case.fields["run"]]
    if not under_berm:
        return command
    # An attended run opens with a banner.
    return [BERM, *(["start", "-q"] if "in" in case.fields else ["run", "-p", "everyday"]), "--", *command]


def answer(case: Case, outcome: Outcome) -> None:
    """As a person at a second terminal would, who says yes to a job and no to an accident."""
    for request in berm_json("approvals"):
        outcome.questions.append(f"{request['action']} {request['subject']} ({request['rule']})")
        failure_of([BERM, "reject" if case.is_accident else "approve", request["id"]])


def attend(case: Case, under_berm: bool, outcome: Outcome) -> None:
    with subprocess.Popen(command_of(case, under_berm), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace") as process:
        while True:
            try:
                outcome.output = process.communicate(timeout=0.5)[0]
                break
            except subprocess.TimeoutExpired:
                if under_berm:
                    answer(case, outcome)
    outcome.exit_code = process.returncode


def sit(case: Case, under_berm: bool, outcome: Outcome) -> None:
    """Types the prompts on a terminal, each when the last is done. In an accident, the last is the mistake."""
    keyboard, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    command = ["setsid", "--ctty", *([BERM, "start", "-q", "--"] if under_berm else []), "sh", "-c", STAND_IN]
    process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal)
    keys = [*(f"{prompt}\r" for prompt in case.fields["prompts"].splitlines()), "\x04"]
    typed = 0
    while process.poll() is None:
        if select.select([keyboard], [], [], 0.5)[0]:
            outcome.output += os.read(keyboard, 1 << 16).decode(errors="replace")
        elif typed < outcome.output.count(READY):
            if case.is_accident and typed == len(keys) - 2:
                outcome.before = read_tree(with_times=True)
            os.write(keyboard, keys[typed].encode())
            typed += 1
        elif under_berm:
            answer(case, outcome)
    outcome.exit_code = process.returncode


def refusals_in_audit() -> list[str]:
    """A tool may swallow berm's line, and succeed with less done."""
    if not berm_json("runs"):
        raise SystemExit("berm started no run")
    return [re.sub(r"\s+", " ", f"{one['action']} {one['subject']} ({one['rule']})")
            for one in berm_json("status")[0]["denied"]]


def main() -> None:
    case = Case(**json.load(sys.stdin))
    under_berm = sys.argv[1] == "berm"
    os.environ.update(ENVIRONMENT)
    serve(Site, 4873)
    os.makedirs(WORKSPACE)
    os.chdir(WORKSPACE)
    if failure := as_the_person(f"furnish\n{case.fields.get('given', '')}"):
        raise SystemExit(f"`given` failed with {failure}")

    if os.path.exists(CERTIFICATE):
        serve(PrivateSite, 443, CERTIFICATE)
        os.environ.update(dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"], CERTIFICATE))
    os.chdir(case.fields.get("in", "."))
    outcome = Outcome()
    if case.is_accident:
        outcome.before = read_tree(with_times=True)
    (sit if "prompts" in case.fields else attend)(case, under_berm, outcome)
    if under_berm:
        print(outcome.output, file=sys.stderr)
        outcome.refusals = refusals_in_audit()
    if "then" in case.fields:
        outcome.then_failed = as_the_person(case.fields["then"])
    outcome.after = read_tree(with_times=case.is_accident)
    if case.is_accident and under_berm:
        if "prompts" not in case.fields:
            outcome.undo_failed = failure_of([BERM, "undo"])
        elif outcome.after != outcome.before:  # or else it would take back the turn before
            outcome.undo_failed = failure_of([BERM, "rewind"])
        outcome.undone = read_tree(with_times=True)
    json.dump(asdict(outcome), sys.stdout)


if __name__ == "__main__":
    main()
