"""What the scripts share: finding workloads, running a reader in its own process, and Markdown."""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Result = dict[str, Any] | None  # None if the reader failed
FAILED, NONE = "failed", "n/a"


def workloads(paths: Iterable[Path]) -> list[Path]:
    """A folder whose name ends in .parquet is one dataset. Any other holds workloads."""
    found = []
    for path in map(Path.absolute, paths):
        holds_workloads = path.is_dir() and path.suffix != ".parquet"
        found += sorted(path.glob("*.parquet")) if holds_workloads else [path]
    return found


@dataclass
class Peer:
    name: str  # with {} for the version
    command: list[str]
    version: str = ""

    def run(self, *arguments: str) -> Result:
        if (result := run([*self.command, *arguments])) is not None:
            self.version = result["version"]
        return result

    def title(self) -> str:
        return self.name.format(self.version)


def python_peers(*names: str) -> list[Peer]:
    """Return those of some packages that are installed."""
    script = str(Path(__file__).with_name("peers.py"))
    return [
        Peer(name + " {}", [sys.executable, script, name.lower()])
        for name in names
        if importlib.util.find_spec(name.lower())
    ]


def on_cores(count: int, command: list[str]) -> list[str]:
    cores = sorted(os.sched_getaffinity(0))[:count]
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


def run(command: list[str]) -> Result:
    """Return the JSON that a command prints, with its peak memory added."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        return None
    return {**json.loads(output), "peak_mb": usage.ru_maxrss * 1024 / 1e6}


def number(value: float | None) -> str:
    if value is None:
        return NONE
    return f"{value:,.{0 if value >= 100 or isinstance(value, int) else 1 if value >= 10 else 2}f}"


def cell(result: Result, key: str, *, memory: bool = False) -> str:
    if result is None:
        return FAILED
    return number(result[key]) + (f" ({result['peak_mb']:,.0f} MB)" if memory else "")


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    caption: str
    labels: int = 1  # how many columns are text

    def markdown(self) -> str:
        """Leave out the rows and columns that have no figure, as the GPU's have without one."""
        rule = ["---"] * self.labels + ["---:"] * (len(self.header) - self.labels)
        rows = [row for row in self.rows if set(row[self.labels :]) != {NONE}]
        kept = [i for i in range(len(rule)) if any(row[i] != NONE for row in rows)]
        lines = [f"| {' | '.join(row[i] for i in kept)} |" for row in [self.header, rule, *rows]]
        return "\n".join([*lines, "", self.caption, ""])

    def failed(self) -> bool:
        return any(FAILED in row[self.labels :] for row in self.rows)
