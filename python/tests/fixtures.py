"""What the tests share."""

import datetime
import decimal
import errno
import functools
import random
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import pqgpu

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "testdata" / "sample.parquet"
LIBRARY = Path(pqgpu.__file__).with_name("libpqgpu.so")
REAL_GPU = Path("/dev/nvidiactl").exists()
ROWS = 2500
WORDS = ["gpu", "parquet", "par", "naïve", "", "quet"]

_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)


@functools.cache
def mixed() -> Path:
    """Returns a file of three row groups with many pages, and nulls at every level."""
    rng = random.Random(1)

    def some(make: Callable[[], object], count: int = ROWS) -> list[object]:
        return [None if rng.random() < 0.2 else make() for _ in range(count)]

    def text() -> str:
        return " ".join(rng.choices(WORDS, k=rng.randrange(5)))

    def numbers() -> list[object]:
        return some(lambda: rng.randrange(-99, 99), rng.randrange(4))

    columns = {
        "id": pa.array(range(ROWS)),
        "small": pa.array(some(lambda: rng.randrange(-128, 128)), pa.int8()),
        "real": pa.array(some(rng.random)),
        "flag": pa.array(some(lambda: rng.random() < 0.5)),
        "text": pa.array(some(text)),
        "list": pa.array(some(numbers), pa.list_(pa.int32())),
        "words": pa.array(some(lambda: some(text, rng.randrange(3)))),
        "blob": pa.array(some(lambda: text().encode())),
        "time": pa.array(some(lambda: datetime.time(rng.randrange(24)))),
        "price": pa.array(some(lambda: decimal.Decimal(rng.randrange(999)) / 4)),
        "map": pa.array(
            some(lambda: [(text(), numbers())]), pa.map_("string", pa.list_(pa.int8()))
        ),
        "user": pa.array(some(lambda: {"name": text(), "codes": numbers()})),
        "hash": pa.array(some(lambda: rng.randbytes(3)), pa.binary(3)),
        "nothing": pa.nulls(ROWS),
    }
    path = FOLDER / "mixed.parquet"
    pq.write_table(
        pa.table(columns),
        path,
        row_group_size=1001,
        data_page_size=512,
        write_batch_size=100,
        write_page_checksum=True,
    )
    return path


@functools.cache
def damaged() -> Path:
    """Returns a file whose last row group has a page with a wrong checksum."""
    path = FOLDER / "damaged.parquet"
    table = pa.table({"id": range(6)})
    plain = {"compression": "none", "use_dictionary": False}
    pq.write_table(table, path, row_group_size=3, write_page_checksum=True, **plain)
    chunk = pq.read_metadata(path).row_group(1).column(0)
    data = bytearray(path.read_bytes())
    data[chunk.data_page_offset + chunk.total_compressed_size - 8] ^= 2
    path.write_bytes(data)
    return path


def need_driver() -> None:
    """Skips a test unless there is a GPU, or its emulator."""
    try:
        next(iter(pqgpu.Scan(SAMPLE, backend="gpu")))
    except OSError as error:
        if error.errno != errno.ENODEV:
            raise
        raise unittest.SkipTest(str(error)) from None


def need_gpu() -> None:
    """Skips a test unless there is a GPU that runs other people's kernels too."""
    if not REAL_GPU:
        raise unittest.SkipTest("there is no NVIDIA GPU")
