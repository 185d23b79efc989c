"""Measure the tables of docs/performance.md, and print them or write them there.

It builds nothing, so it also runs where there is no Go: give it the programs and the workloads
that "make bench" makes. A table lacks the peers that are not installed. Needs Linux.
"""

import argparse
import importlib
import importlib.util
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import reads
from harness import Table, workloads

LOADERS = ["loading", "training", "training_on_four_cores"]


def machine(args: argparse.Namespace) -> str:
    devices = subprocess.run([args.programs / "pqgpu", "devices"], capture_output=True, check=False)
    gpu = re.search(r"0: (.*?),", devices.stdout.decode())
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured with {gpu[1] if gpu else 'no GPU'} and {len(os.sched_getaffinity(0))} cores of "
        f"{cpu[1] if cpu else 'an unknown processor'}, as medians of warm runs, with "
        f"`--runs {args.runs} --peer-runs {args.peer_runs}`.\n"
    )


def can_load() -> bool:
    installed = all(map(importlib.util.find_spec, ["torch", "pqgpu"]))
    return installed and importlib.import_module("torch").cuda.is_available()


def measured(args: argparse.Namespace) -> Iterator[tuple[str, Table]]:
    paths = workloads(args.files)
    # The loaders come last, since a child's peak memory includes its parent's.
    for name in args.table or [*reads.TABLES, *LOADERS]:
        start = time.perf_counter()
        if name in reads.TABLES:
            yield name, reads.TABLES[name](paths, args)
        elif can_load():
            yield name, getattr(importlib.import_module("loader"), name)(paths, args.runs)
        else:
            print(f"skipped {name}: it needs a GPU, PyTorch and the wheel", file=sys.stderr)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)


def write(page: Path, name: str, text: str) -> None:
    """Replace what lies between <!-- name --> and the next <!-- end -->."""
    before, mark, rest = page.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition("<!-- end -->")
    if not end:
        raise SystemExit(f"{page} has no place for the table {name}")
    page.write_text(before + mark + text + end + after)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="workloads, or folders of them")
    parser.add_argument("--programs", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--table", action="append", choices=[*reads.TABLES, *LOADERS])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into a page")
    args = parser.parse_args()
    args.programs = args.programs.absolute()
    for needed in [args.programs / "pqgpu", *args.files]:
        if not needed.exists():
            parser.error(f"{needed} does not exist")

    print(here := machine(args))
    if args.write and not args.table:
        write(args.write, "machine", here)
    failed = False
    for name, table in measured(args):
        failed |= table.failed()
        if table.rows:
            print(table.markdown(), flush=True)
        if table.rows and args.write and not table.failed():
            if f"<!-- machine -->\n{here}" not in args.write.read_text():
                table.caption += f" {here.strip()}"
            write(args.write, name, table.markdown())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
