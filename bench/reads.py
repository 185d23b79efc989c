"""The tables of reads. Each runs pqgpu and then its peers on one workload, before the next."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import FAILED, Peer, Result, Table, cell, number, on_cores, python_peers, run

FIGURES = {"device_ms": "To the GPU", "host_ms": "GPU, to the host", "cpu_ms": "CPU backend"}
ODD_SHAPES = ("cliff-", "lineitem-1000-", "features-")
FOR_OTHER_TABLES = ("traces-", "events-", "tokens-", "small-", "logs-small")


@dataclass(frozen=True)
class Selection:
    workload: str
    columns: str = ""  # or all
    where: str = ""
    peers: dict[str, str | None] | None = (
        None  # each one's own words for that, or None if it has none
    )


SPAN = (
    "exists(rs, r -> exists(r.Spans, s -> exists(s.Attrs, a -> a.Key = 'peer' and a.Value = 'et')))"
)
DUCKDB_SPAN = (
    "len(list_filter(rs, lambda r: len(list_filter(r.Spans, lambda s: len(list_filter(s.Attrs, "
    "lambda a: a.Key = 'peer' and a.Value = 'et')) > 0)) > 0)) > 0"
)
REGEXP = r"(text, '(?i)\b(zebra|th[a-z]+ck)s?\b')"
SELECTIONS = [
    Selection("clicks-105-columns", "id0,code3"),
    Selection("clicks-105-columns", "", "code0 = 2990 and flag0 = 1 and flag1 = 1"),
    Selection("lineitem-snappy", "", "partkey = 777"),
    Selection("lineitem-snappy", "", "shipmode = 'AIR'"),
    Selection("logs-zstd", "time,url", "status = 500"),
    Selection("webtext-1000-row-groups", "text"),
    Selection("webtext-1000-row-groups", "url", "text like '%zebra%'"),
    Selection(
        "webtext-1000-row-groups",
        "url",
        f"regexp_matches{REGEXP}",
        {"polars": f"regexp_like{REGEXP}"},
    ),
    Selection("traces-snappy", "TraceID", SPAN, {"polars": None, "duckdb": DUCKDB_SPAN}),
    Selection("events-variant", "id", "", {"polars": None}),
    Selection("events-variant", "event.id::int64", "", {"polars": None}),
    Selection("events-variant", "event.user.id::int64", "", {"polars": None}),
]
SHARES = [0.001, 0.1, 10, 50, 99]  # percent
DISTANT_WORKLOADS = {"lineitem-snappy", "embeddings-snappy"}
NETWORK_BYTES_PER_MS = 12.5e6


def named(paths: list[Path], names: Iterable[str]) -> list[Path]:
    return [path for path in paths if path.stem in names]


def bench(path: Path, args: argparse.Namespace, times: int = 1) -> list[str]:
    runs = str(times * args.runs)
    return [str(args.programs / "pqgpu"), "bench", "--json", "--runs", runs, str(path)]


def figures(path: Path, ours: Result) -> list[str]:
    """Return the cells under FIGURES_HEADER."""
    ratio = ours["device_ms"] / ours["floor_ms"] if ours and ours["floor_ms"] else None
    size = number(ours["bytes"] / 1e6) if ours else FAILED
    return [
        path.stem,
        size,
        cell(ours, "floor_ms"),
        number(ratio),
        *(cell(ours, k) for k in FIGURES),
    ]


FIGURES_HEADER = ["Workload", "MB", "Floor", "To the GPU, in floors", *FIGURES.values()]


def whole(paths: list[Path], args: argparse.Namespace) -> Table:
    peers = [Peer(p.name, [*p.command, "--stream"]) for p in python_peers("Polars")]
    peers.append(Peer("arrow-go {}, in parallel", [str(args.programs / "arrowgo"), "--parallel"]))
    rows = []
    for path in paths:
        if path.is_file() and not path.stem.startswith(ODD_SHAPES + FOR_OTHER_TABLES):
            rows.append(figures(path, run(bench(path, args))))
            rows[-1] += [cell(p.run("--runs", str(args.peer_runs), str(path)), "ms") for p in peers]
    return Table([*FIGURES_HEADER, *(peer.title() for peer in peers)], rows, "Milliseconds.")


def odd(paths: list[Path], args: argparse.Namespace) -> Table:
    rows = [figures(p, run(bench(p, args))) for p in paths if p.stem.startswith(ODD_SHAPES)]
    return Table(FIGURES_HEADER, rows, "Milliseconds.")


def four_cores(paths: list[Path], args: argparse.Namespace) -> Table:
    chosen = named(paths, ["lineitem-snappy", "logs-zstd", "embeddings-snappy"])
    chosen = chosen if len(os.sched_getaffinity(0)) >= 4 else []
    rows = [figures(path, run(on_cores(4, bench(path, args)))) for path in chosen]
    return Table(FIGURES_HEADER, rows, "Milliseconds on 4 cores.")


def selective(paths: list[Path], args: argparse.Namespace) -> Table:
    peers, rows = python_peers("Polars", "DuckDB"), []
    for s in SELECTIONS:
        for path in named(paths, [s.workload]):
            columns = [f"--columns={s.columns}"] if s.columns else []
            ours = run([*bench(path, args), *columns, *([f"--where={s.where}"] if s.where else [])])
            shown = s.where and "`" + s.where.replace("|", r"\|") + "`"
            rows.append(
                [
                    s.workload,
                    s.columns or "all",
                    shown,
                    cell(ours, "device_ms"),
                    cell(ours, "cpu_ms"),
                ]
            )
            for peer in peers:
                where = (s.peers or {}).get(peer.command[-1], s.where)
                flags = ["--runs", str(args.peer_runs), *columns, f"--where={where}", str(path)]
                rows[-1].append(number(None) if where is None else cell(peer.run(*flags), "ms"))
    header = ["Workload", "Columns", "Filter", FIGURES["device_ms"], FIGURES["cpu_ms"]]
    caption = "Milliseconds. Polars and DuckDB give their results on the host."
    return Table([*header, *(peer.title() for peer in peers)], rows, caption, labels=3)


def shares(paths: list[Path], args: argparse.Namespace) -> Table:
    """partkey is uniform below 2,000,000, so the rows that pass are spread over the file."""
    rows = []
    for path in named(paths, ["lineitem-snappy"]):
        for columns in ("", "extendedprice,discount,partkey"):
            command = [*bench(path, args, 3), *([f"--columns={columns}"] if columns else [])]
            filters = [[], *([f"--where=partkey <= {share * 20_000:.0f}"] for share in SHARES)]
            results = [run([*command, *where]) for where in filters]
            for key in ("device_ms", "cpu_ms"):
                rows.append([columns or "all", FIGURES[key], *(cell(r, key) for r in results)])
    header = ["Columns", "Backend", "No filter", *(f"{share:g}%" for share in SHARES)]
    caption = "Milliseconds for lineitem by the rows that pass, of three times as many runs."
    return Table(header, rows, caption, labels=2)


def go_readers(paths: list[Path], args: argparse.Namespace) -> Table:
    kinds = {
        "Records": ["pqgpu", "drop-in", "arrow-go", "parquet-go"],
        "Structs": ["pqgpu-logs", "", "", "parquet-go-logs"],
        "`any`": ["pqgpu-any", "", "", "parquet-go-any"],
    }
    command = on_cores(2, [str(args.programs / "streaming"), "-runs", str(args.peer_runs)])
    rows = [
        [kind, *(r and cell(run([*command, r, str(path)]), "ms", memory=True) for r in readers)]
        for path in named(paths, ["logs-small"])
        for kind, readers in kinds.items()
    ]
    caption = "Milliseconds for a million rows of logs on 2 cores, and the process's peak memory."
    return Table(["Rows as", "pqgpu", "The drop-in", "arrow-go", "parquet-go"], rows, caption)


def distant(paths: list[Path], args: argparse.Namespace) -> Table:
    rows = []
    for path in named(paths, DISTANT_WORKLOADS):
        local = run(bench(path, args))
        if local is None:
            rows.append([path.stem, *[FAILED] * 6])
            continue
        bases = {"CPU": local["cpu_ms"]}
        if local["device_ms"] is not None:
            bases["GPU"] = path.stat().st_size / NETWORK_BYTES_PER_MS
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
    peers, rows = python_peers("Polars"), []
    for path in named(paths, ["lineitem-snappy"]):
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


def first_read(paths: list[Path], args: argparse.Namespace) -> Table:
    backends, rows = ["cpu", "gpu", "auto"], []
    devices = subprocess.run([args.programs / "pqgpu", "devices"], capture_output=True, check=False)
    for path in named(
        paths, ["small-snappy", "lineitem-snappy"] if devices.returncode == 0 else []
    ):
        command = [str(args.programs / "pqgpu"), "cat", "--format", "ipc", str(path), "--backend"]
        rows.append(
            [path.stem, *(new_process_ms([*command, b], args.peer_runs + 1) for b in backends)]
        )
    caption = "Milliseconds for a new process to print a file as Arrow IPC, by its backend."
    return Table(["Workload", *backends], rows, caption)


TABLES = {
    table.__name__: table
    for table in (
        whole,
        odd,
        four_cores,
        selective,
        shares,
        distant,
        web,
        lookups,
        go_readers,
        first_read,
    )
}
