"""Writers other than pyarrow, each with its defaults. They take a table, and give one file."""

import importlib
import importlib.util
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


@dataclass(frozen=True)
class Writer:
    needs: str  # a Python package, or a program that "make bench" builds
    write: Callable[[pa.Table, Path, Path], None]  # the last is the folder of those programs

    def is_installed(self, programs: Path) -> bool:
        return (programs / self.needs).exists() or importlib.util.find_spec(self.needs) is not None


@contextmanager
def as_file(table: pa.Table, beside: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=beside.parent) as folder:
        pq.write_table(table, path := Path(folder, "table.parquet"))
        yield path


def duckdb(table: pa.Table, path: Path, _: Path) -> None:
    importlib.import_module("duckdb").from_arrow(table).write_parquet(str(path))


def duckdb_variant(table: pa.Table, path: Path, _: Path) -> None:
    """Store the column event as a VARIANT, of which only id is shredded."""
    connection = importlib.import_module("duckdb").connect()
    connection.register("source", table)
    select = "select * replace (event::variant as event) from source"
    shredding = "shredding {event: 'struct(id bigint)'}"
    connection.execute(f"copy ({select}) to ? (format parquet, {shredding})", [str(path)])


def polars(table: pa.Table, path: Path, _: Path) -> None:
    importlib.import_module("polars").from_arrow(table).write_parquet(path)


def datafusion(table: pa.Table, path: Path, _: Path) -> None:
    context = importlib.import_module("datafusion").SessionContext()
    context.from_arrow(table).write_parquet(str(path))


def spark(table: pa.Table, path: Path, _: Path) -> None:
    builder = importlib.import_module("pyspark.sql").SparkSession.builder
    session = builder.config("spark.driver.memory", "4g").getOrCreate()
    with as_file(table, path) as source:
        folder = source.with_name("spark")
        session.read.parquet(str(source)).coalesce(1).write.parquet(str(folder))
        next(folder.glob("*.parquet")).replace(path)


def parquet_go(codec: str, table: pa.Table, path: Path, programs: Path) -> None:
    with as_file(table, path) as source:
        subprocess.run([programs.absolute() / "rewrite", source, path, codec], check=True)


DUCKDB = Writer("duckdb", duckdb)
DUCKDB_VARIANT = Writer("duckdb", duckdb_variant)
POLARS = Writer("polars", polars)
ARROW_RS = Writer("datafusion", datafusion)
SPARK = Writer("pyspark", spark)
PARQUET_GO = Writer("rewrite", partial(parquet_go, "none"))
PARQUET_GO_ZSTD = Writer("rewrite", partial(parquet_go, "zstd"))
