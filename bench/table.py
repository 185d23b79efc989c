"""Print Markdown tables of pqgpu beside the floor and every installed peer.

It builds nothing, so it also runs where there is no Go: give it a folder with the programs
pqgpu, arrowgo, distant, streaming and lookups, as "make bench" builds them. Needs Linux.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import FAILED, Peer, Table, cell, number, python_peers, run, workloads

FIGURES = {
    "floor_ms": "Floor",
    "device_ms": "pqgpu, GPU to device",
    "host_ms": "pqgpu, GPU to host",
    "cpu_ms": "pqgpu, CPU",
}

# A workload, its columns or all, and a filter in the SQL that all the readers understand.
SELECTIONS = [
    ("webtext-1000-row-groups", "url", ""),
    ("clicks-105-columns", "id0,code3", ""),
    ("lineitem-snappy", "", "partkey = 777"),
    ("lineitem-snappy", "", "shipmode = 'AIR'"),
    (
        "lineitem-snappy",
        "extendedprice,discount",
        "shipdate >= date '1994-01-01' and shipdate < date '1995-01-01' and quantity < 0.24",
    ),
    ("logs-zstd", "time,url", "status = 500"),
    ("logs-zstd", "", "status = 418"),
    ("webtext-1000-row-groups", "", "language_score > 0.9999"),
    ("webtext-1000-row-groups", "url", "text like '%zebra%'"),
    ("clicks-105-columns", "", "code0 = 2990 and flag0 = 1 and flag1 = 1"),
]
SHARES = [0.0001, 0.001, 0.01, 0.1, 1, 10, 50, 99]  # percent
DISTANT_WORKLOADS = {
    "lineitem-snappy",
    "comments-snappy",
    "clicks-105-columns",
    "embeddings-snappy",
}
NETWORK_BYTES_PER_MS = 12.5e6
STRUCT_WORKLOADS = {"lineitem-snappy", "logs-zstd", "nested-snappy"}


def announced(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        print(f"timing {path.name}", file=sys.stderr)
        yield path


def bench(path: Path, args: argparse.Namespace) -> list[str]:
    return [str(args.programs / "pqgpu"), "bench", "--json", "--runs", str(args.runs), str(path)]


def medians(args: argparse.Namespace) -> str:
    cores = len(os.sched_getaffinity(0))
    return f"medians of {args.runs} warm runs ({args.peer_runs} for peers) on {cores} cores"


def whole(paths: list[Path], args: argparse.Namespace) -> Table:
    peers = python_peers(["polars", "pyarrow"])
    if (arrowgo := args.programs / "arrowgo").exists():
        peers.append(Peer("arrow-go {}, row groups in parallel", [str(arrowgo), "--parallel"]))
        if args.slow:
            peers.append(Peer("arrow-go {} ReadTable", [str(arrowgo)]))
    rows = []
    for path in announced(paths):
        ours = run(bench(path, args))
        size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
        row = [path.stem, number(size / 1e6), *(cell(ours, key) for key in FIGURES)]
        if args.memory:
            row[-1] = cell(run([*bench(path, args), "--backend", "cpu"]), "cpu_ms", memory=True)
        for peer in peers:
            if path.is_dir():  # The peers are given single files.
                row.append("n/a")
            else:
                result = peer.run("--runs", str(args.peer_runs), str(path))
                row.append(cell(result, "ms", memory=args.memory))
        rows.append(row)
    header = ["Workload", "File MB", *FIGURES.values(), *(peer.title() for peer in peers)]
    return Table(header, rows, f"Milliseconds for a whole file: {medians(args)}.")


def cpu(paths: list[Path], args: argparse.Namespace) -> Table:
    peers, rows = python_peers(["polars"]), []
    for path in announced([path for path in paths if path.is_file()]):
        ours = [*bench(path, args), "--backend", "cpu"]
        row = [path.stem, *(cell(run(ours + more), "cpu_ms") for more in ([], ["--string-views"]))]
        for peer, more in itertools.product(peers, (["--stream"], [])):
            row.append(cell(peer.run("--runs", str(args.peer_runs), *more, str(path)), "ms"))
        rows.append(row)
    header = ["Workload", "pqgpu", "pqgpu, string views"]
    header += [f"{peer.title()}, {how}" for peer in peers for how in ("streaming", "one table")]
    return Table(header, rows, f"Milliseconds for a whole file on the CPU: {medians(args)}.")


def selective(paths: list[Path], args: argparse.Namespace) -> Table:
    peers, files, rows = python_peers(["polars", "duckdb"]), {p.stem: p for p in paths}, []
    for name, columns, where in SELECTIONS:
        if name not in files:
            continue
        flags = [f"--{k}={v}" for k, v in {"columns": columns, "where": where}.items() if v]
        ours = run([*bench(files[name], args), *flags])
        row = [name, columns or "all", where and f"`{where}`"]
        row += [number(ours["bytes_read"] / 1e6) if ours else FAILED]
        row += [cell(ours, "device_ms"), cell(ours, "cpu_ms")]
        for peer in peers:
            result = peer.run("--runs", str(args.peer_runs), *flags, str(files[name]))
            row.append(cell(result, "ms"))
        rows.append(row)
    header = ["Workload", "Columns", "Filter", "MB read", FIGURES["device_ms"], FIGURES["cpu_ms"]]
    header += [peer.title() for peer in peers]
    return Table(header, rows, f"Milliseconds for a selective read: {medians(args)}.", labels=3)


def shares(paths: list[Path], args: argparse.Namespace) -> Table:
    """partkey is uniform below 2,000,000, so the rows that pass are spread over the file."""
    rows = []
    for path in [path for path in paths if path.stem == "lineitem-snappy"]:
        for columns in ("", "extendedprice,discount,partkey"):
            command = [*bench(path, args), *([f"--columns={columns}"] if columns else [])]
            filters = [[], *([f"--where=partkey <= {share * 20_000:.0f}"] for share in SHARES)]
            results = [run([*command, *where]) for where in filters]
            for key in ("device_ms", "cpu_ms"):
                rows.append([columns or "all", FIGURES[key], *(cell(r, key) for r in results)])
    header = ["Columns", "Backend", "No filter", *(f"{share:g}%" for share in SHARES)]
    return Table(header, rows, "Milliseconds for lineitem, by the rows that pass.", labels=2)


def streaming(paths: list[Path], args: argparse.Namespace) -> Table:
    readers = ["pqgpu", "drop-in", "arrow-go", "parquet-go"]
    command = [str(args.programs / "streaming"), "-runs", str(args.peer_runs)]
    rows = [
        [path.stem, *(cell(run([*command, r, str(path)]), "ms", memory=True) for r in readers)]
        for path in announced([path for path in paths if path.is_file()])
    ]
    caption = "Milliseconds to stream a file on the CPU, and the process's peak memory."
    return Table(["Workload", *readers], rows, caption)


def structs(paths: list[Path], args: argparse.Namespace) -> Table:
    readers, rows = ["pqgpu", "parquet-go"], []
    command = [str(args.programs / "streaming"), "-runs", str(args.peer_runs)]
    for path in announced([path for path in paths if path.stem in STRUCT_WORKLOADS]):
        results = [run([*command, f"{r}-{path.stem.split('-')[0]}", str(path)]) for r in readers]
        rows.append([path.stem, *(cell(result, "ms", memory=True) for result in results)])
    caption = "Milliseconds to read a file's rows as Go structs, and the process's peak memory."
    return Table(["Workload", *readers], rows, caption)


def distant(paths: list[Path], args: argparse.Namespace) -> Table:
    rows = []
    for path in announced([path for path in paths if path.stem in DISTANT_WORKLOADS]):
        local = run(bench(path, args))
        if local is None:
            rows.append([path.stem, *[FAILED] * 6])
            continue
        bases = {"CPU": local["cpu_ms"]}
        if local["device_ms"] is not None:
            bases["GPU to device"] = path.stat().st_size / NETWORK_BYTES_PER_MS
        for backend, base in bases.items():
            command = [str(args.programs / "distant"), "-runs", str(args.runs)]
            command += [] if backend == "CPU" else ["-gpu"]
            result, late = (run([*command, "-late", share, str(path)]) for share in ("0", "0.01"))
            figures = [cell(result, key) for key in ("ms", "first_ms", "requests")]
            rows.append([path.stem, backend, number(base + 3 * 30), *figures, cell(late, "ms")])
    header = ["Workload", "Backend", "Least", "pqgpu", "First batch", "Requests", "With 1% late"]
    caption = (
        "Milliseconds from a store with 30 ms of latency and 90 MB/s for each request. The least "
        "is three round trips, and then the read from disk on the CPU or 100 Gbit/s to the device."
    )
    return Table(header, rows, caption, labels=2)


def web(paths: list[Path], args: argparse.Namespace) -> Table:
    peers, rows = python_peers(["polars"]), []
    for path in announced([path for path in paths if path.stem == "lineitem-snappy"]):
        command = [str(args.programs / "distant"), "-serve", str(path)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
            assert server.stdout is not None
            url = server.stdout.readline().strip()
            ours = run([*bench(path, args)[:-1], url])
            theirs = [peer.run("--runs", str(args.peer_runs), "--stream", url) for peer in peers]
        rows.append([path.stem, cell(ours, "device_ms"), cell(ours, "cpu_ms")])
        rows[-1] += [cell(result, "ms") for result in theirs]
    header = ["Workload", FIGURES["device_ms"], FIGURES["cpu_ms"], *(p.title() for p in peers)]
    return Table(header, rows, "Milliseconds from that store over HTTP, on the same machine.")


def lookups(_: list[Path], args: argparse.Namespace) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        result = run([str(args.programs / "lookups"), folder])
    rows = [[key, cell(result, key), cell(result, f"{key}_by_hand")] for key in ("id", "key")]
    caption = (
        "Microseconds of processor time to find a row in 200 files. By id, pqgpu finds "
        f"{cell(result, 'one_core')} a second on one core and {cell(result, 'all_cores')} on all."
    )
    return Table(["By", "pqgpu", "parquet-go, by hand"], rows, caption)


def new_process_ms(command: list[str], runs: int) -> str:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            return FAILED
        times.append(time.perf_counter() - start)
    return number(statistics.median(times) * 1e3)


def first(paths: list[Path], args: argparse.Namespace) -> Table:
    backends, rows = ["cpu", "gpu", "auto"], []
    for path, copies in itertools.product(paths, args.copies):
        command = [str(args.programs / "pqgpu"), "cat", "--format", "ipc", *[str(path)] * copies]
        times = [new_process_ms([*command, "--backend", b], args.runs) for b in backends]
        rows.append([f"{path.stem} x {copies}", number(copies * path.stat().st_size / 1e6), *times])
    caption = f"Milliseconds from the start of a process to its exit: medians of {args.runs} runs."
    return Table(["Workload", "MB", *backends], rows, caption)


TABLES = {
    table.__name__: table
    for table in (whole, cpu, selective, shares, distant, web, lookups, streaming, structs)
}
ON_REQUEST = {"first": first}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="workloads, or folders of them")
    parser.add_argument("--programs", type=Path, default=Path("build"), help="default: build")
    parser.add_argument(
        "--table", action="append", choices=TABLES | ON_REQUEST, help="default: all but first"
    )
    parser.add_argument(
        "--copies", type=int, nargs="+", default=[1], help="of each file, for first"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer-runs", type=int, default=3)
    parser.add_argument("--memory", action="store_true", help="add peak memory for whole files")
    parser.add_argument("--slow", action="store_true", help="add arrow-go's ReadTable")
    args = parser.parse_args()
    args.programs = args.programs.absolute()
    paths = workloads(args.files)
    for needed in [args.programs / "pqgpu", *paths]:
        if not needed.exists():
            parser.error(f"{needed} does not exist")

    failed = False
    for name in args.table or TABLES:
        if name in ("streaming", "structs") and not (args.programs / "streaming").exists():
            print(f"skipped: {name}, since {args.programs} lacks streaming", file=sys.stderr)
        elif (table := (TABLES | ON_REQUEST)[name](paths, args)).rows:
            print(table.markdown(), flush=True)
            failed |= table.failed()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
