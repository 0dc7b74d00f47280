#!/usr/bin/python3
"""registry.py PROJECT DIRECTORY: packs an npm project's installed packages as the files of a registry."""

import base64
import hashlib
import json
import sys
import tarfile
from pathlib import Path
from typing import Any

URL = "http://127.0.0.1:4873/npm"


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def pack(package: Path, registry: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((package / "package.json").read_text())
    name, version = manifest["name"], manifest["version"]
    tarball = registry / name / "-" / f"{package.name}-{version}.tgz"
    tarball.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(tarball, "w:gz", compresslevel=1) as archive:
        for entry in sorted(package.iterdir()):
            if entry.name != "node_modules":
                archive.add(entry, f"package/{entry.name}")
    content = tarball.read_bytes()
    manifest["dist"] = {
        "tarball": f"{URL}/{tarball.relative_to(registry)}",
        "shasum": hashlib.sha1(content).hexdigest(),
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode(),
    }
    write_json(registry / name / f"{version}.json", manifest)
    return manifest


def main(project: Path, registry: Path) -> None:
    versions: dict[str, dict[str, object]] = {}
    for path in json.loads((project / "package-lock.json").read_text())["packages"]:
        # The lock file also lists the project itself, and the packages of other platforms.
        if path and "@anthropic-ai" not in path and (project / path).exists():
            manifest = pack(project / path, registry)
            versions.setdefault(manifest["name"], {})[manifest["version"]] = manifest
    for name, known in versions.items():
        write_json(registry / f"{name}.json", {"name": name, "dist-tags": {"latest": max(known)}, "versions": known})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
