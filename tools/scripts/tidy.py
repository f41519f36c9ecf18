"""Runs clang-tidy on the sources that have changed since they last passed.

A source counts as changed if it, a header that it includes, its flags, the checks or clang-tidy
have. Headers come from Ninja's records, so the build must be up to date.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[2]
CLANG_TIDY = "clang-tidy-22"


@dataclass(frozen=True)
class Source:
    path: Path
    # Equal in every checkout for equal inputs.
    key: str


@cache
def hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_includes(build_dir: Path) -> dict[str, list[Path]]:
    """The project's own files, written or generated, that went into each object file."""
    records = subprocess.check_output(["ninja", "-C", build_dir, "-t", "deps"], text=True)
    roots = (f"{SOURCE_DIR}/", f"{build_dir}/")
    includes = {}
    for record in records.strip().split("\n\n"):
        header, *lines = record.splitlines()
        paths = (os.path.normpath(build_dir / line.strip()) for line in lines)
        includes[header.partition(": ")[0]] = [
            Path(path) for path in paths if path.startswith(roots) and "cmake_pch" not in path
        ]
    return includes


def find_sources(build_dir: Path) -> list[Source]:
    includes = read_includes(build_dir)
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    sources = []
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if path.is_relative_to(build_dir):
            continue
        words = shlex.split(entry["command"])
        inputs = includes[words[words.index("-o") + 1]]
        checks = [folder / ".clang-tidy" for folder in path.parents]
        inputs = [path, *inputs, *filter(Path.exists, checks)]
        flags = entry["command"].replace(str(build_dir), "").replace(str(SOURCE_DIR), "")
        description = "\n".join([version, flags, *map(hash_file, inputs)])
        sources.append(Source(path, hashlib.sha256(description.encode()).hexdigest()))
    return sources


def check(source: Source, build_dir: Path, cache_dir: Path) -> bool:
    command = [CLANG_TIDY, "--quiet", "-p", str(build_dir), str(source.path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    (cache_dir / source.key).touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, required=True)
    parser.add_argument("--cache-dir", type=Path, required=True)
    parser.add_argument("paths", nargs="*", type=Path, help="check only the sources under these")
    options = parser.parse_args()
    build_dir, cache_dir = options.build_dir.resolve(), options.cache_dir
    cache_dir.mkdir(parents=True, exist_ok=True)

    roots = [path.resolve() for path in options.paths] or [SOURCE_DIR]
    sources = [s for s in find_sources(build_dir) if any(map(s.path.is_relative_to, roots))]
    changed = [source for source in sources if not (cache_dir / source.key).exists()]
    print(f"Checking {len(changed)} of {len(sources)} sources; the rest passed before", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda source: check(source, build_dir, cache_dir), changed))
    return 0 if sources and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
