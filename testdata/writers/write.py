"""Write a column of each type with each Python writer, with all the statistics that it has.

Usage: write.py FOLDER. Needs pyarrow, Polars, DuckDB, fastparquet and pandas.
"""

import datetime
import importlib
import math
import random
import sys
import uuid
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 6000
rng = random.Random(1)


def between(low: int, high: int) -> Callable[[], int]:
    return lambda: rng.choice([rng.randint(low, high), rng.randint(max(low, -9), 9)])


def decimal(precision: int) -> tuple[pa.DataType, Callable[[], Decimal]]:
    digits = between(1 - 10**precision, 10**precision - 1)
    return pa.decimal128(precision, 2), lambda: Decimal(f"{digits()}e-2")


def number(special: list[float]) -> Callable[[], float]:
    return lambda: (
        rng.choice(special) if rng.random() < 0.002 else rng.uniform(-1e4, 1e4)
    )


def text() -> str:
    return rng.choice(
        ["", "b", "é", "\U0010ffff" * 40, "z" * 300]
    ) + "0" * rng.randrange(3)


TYPES: dict[str, tuple[pa.DataType, Callable[[], Any]]] = {
    "bool": (pa.bool_(), lambda: rng.random() < 0.5),
    **{
        f"int{n}": (
            pa.type_for_alias(f"int{n}"),
            between(-(2 ** (n - 1)), 2 ** (n - 1) - 1),
        )
        for n in (8, 16, 32, 64)
    },
    **{
        f"uint{n}": (pa.type_for_alias(f"uint{n}"), between(0, 2**n - 1))
        for n in (8, 16, 32, 64)
    },
    **{f"decimal{p}": decimal(p) for p in (9, 18, 25, 38)},
    "half": (pa.float16(), number([-0.0, math.nan])),
    "float": (pa.float32(), number([-0.0, 0.0, math.inf, math.nan])),
    "double": (pa.float64(), number([-0.0, 0.0, -math.inf, math.nan])),
    "string": (pa.string(), text),
    "binary": (pa.binary(), lambda: rng.choice([b"", b"\xff" * 99]) + rng.randbytes(2)),
    "fixed": (pa.binary(3), lambda: rng.randbytes(3)),
    "uuid": (pa.uuid(), lambda: uuid.UUID(int=rng.getrandbits(128)).bytes),
    "date": (pa.date32(), between(-100_000, 100_000)),
    "time": (pa.time64("us"), between(0, 86_399_999_999)),
    "timestamp": (pa.timestamp("us", "UTC"), between(-(2**52), 2**52)),
    "duration": (
        pa.duration("ms"),
        lambda: datetime.timedelta(seconds=rng.randrange(999)),
    ),
}


def table_of(kind: pa.DataType, value: Callable[[], Any]) -> pa.Table:
    """Each arrangement that takes another path through a writer is a column."""
    values = [value() for _ in range(ROWS)]
    few = [rng.choice(values[:20]) for _ in range(ROWS)]
    ordered = sorted(values, key=lambda v: (isinstance(v, float) and math.isnan(v), v))

    def with_nulls(column: list[Any]) -> pa.Array:
        # Stretches of whole pages, and exactly half of the rows.
        return pa.array(
            [None if i // 1000 % 2 else v for i, v in enumerate(column)], kind
        )

    columns = {"random": pa.array(values, kind), "ordered": pa.array(ordered, kind)}
    columns |= {
        "few": pa.array(few, kind),
        "nulls": with_nulls(values),
        "few_nulls": with_nulls(few),
    }
    mask = pa.array([i % 3 == 0 or i > 4000 for i in range(ROWS)])
    columns["struct"] = pa.StructArray.from_arrays(
        list(columns.values()), list(columns), mask=mask
    )
    if kind in (pa.string(), pa.int64()):
        columns["dictionary"] = with_nulls(few).dictionary_encode()
    return pa.table(columns)


def with_pyarrow(table: pa.Table, path: str) -> None:
    flat = table.drop_columns("struct").column_names
    options: dict[str, Any] = {"write_page_index": True, "data_page_size": 1000}
    if table["random"].type != pa.bool_():
        options["bloom_filter_options"] = {name: {"ndv": ROWS} for name in flat}
    pq.write_table(table, path, write_batch_size=100, row_group_size=4000, **options)


def with_polars(table: pa.Table, path: str) -> None:
    frame = importlib.import_module("polars").from_arrow(table)
    frame.write_parquet(path, data_page_size=1000, row_group_size=4000)


def with_duckdb(table: pa.Table, path: str) -> None:
    importlib.import_module("duckdb").from_arrow(table).write_parquet(
        path, row_group_size=2048
    )


def with_fastparquet(table: pa.Table, path: str) -> None:
    pandas = importlib.import_module("pandas")
    pandas.options.future.infer_string = False  # fastparquet needs strings as objects.
    frame = table.drop_columns("struct").to_pandas()
    frame = frame.astype({name: object for name in frame if frame[name].dtype == "str"})
    if "dictionary" in frame:
        names = pandas.Index(frame["dictionary"].cat.categories.tolist())
        frame["dictionary"] = pandas.Categorical.from_codes(
            frame["dictionary"].cat.codes, names
        )
    importlib.import_module("fastparquet").write(
        path, frame, row_group_offsets=4000, stats=True
    )


# What each writer has no type for.
WRITERS = {
    with_pyarrow: (),
    with_polars: (),
    with_duckdb: ("half",),
    with_fastparquet: ("half", "decimal", "uuid", "date", "time"),
}

if __name__ == "__main__":
    for name, (kind, value) in TYPES.items():
        table = table_of(kind, value)
        for write, lacks in WRITERS.items():
            if name.rstrip("0123456789") not in lacks:
                write(
                    table, str(Path(sys.argv[1]) / f"{write.__name__}_{name}.parquet")
                )
