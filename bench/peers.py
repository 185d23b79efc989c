"""Time a Python reader on one file: all cores, page cache warm, the result into memory.

Prints a JSON object with the reader's version and its median time.
"""

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable
from functools import partial


def with_polars(
    file: str, columns: list[str] | None, where: str | None, *, stream: bool = False
) -> object:
    polars = importlib.import_module("polars")
    rows = polars.scan_parquet(file, glob=False)
    if where:
        rows = rows.filter(polars.sql_expr(where))
    if columns:
        rows = rows.select(columns)
    return sum(map(len, rows.collect_batches())) if stream else rows.collect()


def with_duckdb(file: str, columns: list[str] | None, where: str | None) -> object:
    duckdb = importlib.import_module("duckdb")
    rows = duckdb.read_parquet(file)
    if where:
        rows = rows.filter(where)
    if columns:
        rows = rows.select(*map(duckdb.SQLExpression, columns))
    return rows.to_arrow_table()


def with_pyarrow(file: str, columns: list[str] | None, where: str | None) -> object:
    if where:
        raise SystemExit("pyarrow takes no filter in SQL")
    return importlib.import_module("pyarrow.parquet").read_table(file, columns=columns)


READERS: dict[str, Callable[[str, list[str] | None, str | None], object]] = {
    "polars": with_polars,
    "duckdb": with_duckdb,
    "pyarrow": with_pyarrow,
}


def median_ms(read: Callable[[], object], runs: int) -> float:
    """Return the median of some runs, after one to warm up. Freeing a table is not timed."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        table = read()
        times.append(time.perf_counter() - start)
        del table
    return statistics.median(times[1:]) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", choices=READERS)
    parser.add_argument("file")
    parser.add_argument("--columns", type=lambda names: names.split(","))
    parser.add_argument("--where")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--stream", action="store_true", help="drop each of Polars's batches")
    args = parser.parse_args()
    if args.stream and args.package != "polars":
        parser.error("--stream is only for polars")
    read = partial(with_polars, stream=True) if args.stream else READERS[args.package]
    ms = median_ms(lambda: read(args.file, args.columns, args.where), args.runs)
    print(json.dumps({"version": importlib.import_module(args.package).__version__, "ms": ms}))


if __name__ == "__main__":
    main()
