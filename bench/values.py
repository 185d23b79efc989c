"""Check that pqgpu gives pyarrow's types and values for the workloads, on one backend.

Like table.py it builds nothing, and takes a folder with the program pqgpu. pyarrow holds a whole
workload in memory, and takes no NaN as equal to another. It does not rebuild a shredded VARIANT,
so such a column is left out.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness import workloads


def difference(batches: Iterable[pa.RecordBatch], wanted: pa.Table) -> str | None:
    """Return where some batches first differ from a table."""
    start = 0
    for batch in batches:
        if not batch.schema.equals(wanted.schema):
            return f"the schema is\n{batch.schema}\nand pyarrow's is\n{wanted.schema}"
        for index, column in enumerate(wanted.slice(start, len(batch)).columns):
            if not column.equals(pa.chunked_array([batch.column(index)])):
                name = batch.schema.names[index]
                return f"column {name!r} differs in the {len(batch):,} rows from {start:,}"
        start += len(batch)
    return None if start == len(wanted) else f"{start:,} rows, and pyarrow has {len(wanted):,}"


def variants(schema: pa.Schema) -> list[str]:
    name, variant = b"ARROW:extension:name", b"arrow.parquet.variant"
    return [field.name for field in schema if (field.metadata or {}).get(name) == variant]


def check(path: Path, program: Path, backend: str) -> str | None:
    """Return what is wrong with pqgpu's read of a file, or of a folder of files."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    wanted = pa.concat_tables(pq.ParquetFile(file).read() for file in files)
    command = [str(program), "cat", "--format", "ipc", "--backend", backend, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            stream = pa.ipc.open_stream(process.stdout)
            if left_out := variants(stream.schema):
                print(f"{path.stem}: not comparing the VARIANT columns {left_out}")
            batches = (batch.drop_columns(left_out) for batch in stream)
            found = difference(batches, wanted.drop_columns(left_out))
        except (pa.ArrowInvalid, OSError) as error:
            found = f"its output cannot be read: {error}"
    return found or (f"pqgpu exited with {process.returncode}" if process.returncode else None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="workloads, or folders of them")
    parser.add_argument("--programs", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--backend", choices=["gpu", "cpu"], default="gpu", help="default: gpu")
    args = parser.parse_args()
    program = args.programs.absolute() / "pqgpu"
    paths = workloads(args.files)
    if not paths:
        parser.error("those folders hold no workload")
    for needed in [program, *paths]:
        if not needed.exists():
            parser.error(f"{needed} does not exist")

    failed = False
    for path in paths:
        found = check(path, program, args.backend)
        print(f"{path.stem}: {found or 'equal'}", flush=True)
        failed |= found is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
