"""Compares what pyarrow gets through the module with what it reads for itself."""

import errno
import gc
import shutil
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

import consumers
import pqgpu
from fixtures import FOLDER, SAMPLE, damaged, mixed, need_driver

Fetch = Callable[[pqgpu.Buffer], NDArray[Any]]


def rebuild(column: pqgpu.Column, fetch: Fetch) -> list[object]:
    """Returns a column's values, given a way to read its buffers."""

    def bits(bitmap: pqgpu.Buffer) -> list[Any]:
        unpacked = np.unpackbits(fetch(bitmap), count=column.length, bitorder="little")
        return [bool(bit) for bit in unpacked]

    values: list[Any]
    if column.format == "b":
        values = bits(column.values)
    elif column.format in ("u", "U", "+l", "+L"):
        ends = fetch(column.offsets).tolist()
        spans = [slice(ends[i], ends[i + 1]) for i in range(column.length)]
        if column.children:
            elements = rebuild(column.children[0], fetch)
            values = [elements[span] for span in spans]
        else:
            data = fetch(column.data(ends[-1])).tobytes()
            values = [data[span].decode() for span in spans]
    else:
        values = fetch(column.values).tolist()
    valid = bits(column.validity) if column.validity else [True] * column.length
    words = rebuild(column.dictionary, fetch) if column.dictionary else None
    return [
        (value if words is None else words[value]) if ok else None
        for value, ok in zip(values, valid, strict=True)
    ]


def compare_buffers(test: unittest.TestCase, backend: str, fetch: Fetch) -> None:
    """Checks numbers, strings, lists and Booleans, whole and in ranges that cut pages and bytes."""
    names = ["id", "small", "real", "flag", "text", "list", "words"]
    table = pq.read_table(mixed(), columns=names)
    cases: list[tuple[int, int, dict[str, Any]]] = [
        (0, table.num_rows, {}),
        (3, 1002, {"large_offsets": True}),
        (0, 250, {"batch_size": 100}),
        (1333, 1847, {"dictionary": ["text"]}),
    ]
    for start, end, options in cases:
        batches = list(
            pqgpu.Scan(mixed(), names, backend=backend, rows=f"{start}:{end}", **options)
        )
        for name in names:
            with test.subTest(rows=(start, end), column=name):
                got = [value for batch in batches for value in rebuild(batch[name], fetch)]
                test.assertTrue(got == table[name][start:end].to_pylist())


def is_open(path: Path) -> bool:
    return any(link.resolve() == path.resolve() for link in Path("/proc/self/fd").iterdir())


class TestArrow(unittest.TestCase):
    def assert_same(self, got: pa.Table, want: pa.Table) -> None:
        got.validate(full=True)
        self.assertEqual(got.schema, want.schema)
        self.assertTrue(got.equals(want))

    def test_the_cpu_stream(self) -> None:
        for path in (SAMPLE, mixed()):
            for size in (None, 333):
                scan = pqgpu.Scan(path, backend="cpu", batch_size=size)
                self.assert_same(pa.table(scan), pq.read_table(path))

    def test_the_gpus_work_as_a_host_stream(self) -> None:
        need_driver()
        self.assert_same(pa.table(pqgpu.Scan(mixed(), backend="gpu")), pq.read_table(mixed()))

    def test_device_arrays_that_outlive_their_stream(self) -> None:
        batches = [pa.record_batch(batch) for batch in pqgpu.Scan(mixed(), backend="cpu")]
        gc.collect()
        self.assert_same(pa.Table.from_batches(batches), pq.read_table(mixed()))

    def test_the_other_protocols(self) -> None:
        scan, want = pqgpu.Scan(SAMPLE, backend="cpu"), pq.read_table(SAMPLE)
        self.assertEqual(pa.schema(scan), want.schema)
        self.assertIn("arrow_device_array_stream", repr(scan.__arrow_c_device_stream__()))
        batches = [pa.RecordBatch._import_from_c_capsule(*b.__arrow_c_array__()) for b in scan]
        self.assert_same(pa.Table.from_batches(batches), want)

    def test_string_views(self) -> None:
        got = pa.table(
            pqgpu.Scan(mixed(), ["text"], backend="cpu", string_views=True, batch_size=700)
        )
        self.assert_same(got, pq.read_table(mixed(), columns=["text"]).cast(got.schema))
        self.assertEqual(got.schema[0].type, pa.string_view())

    def test_a_filter(self) -> None:
        scan = pqgpu.Scan(SAMPLE, ["city"], where="total = 4.20")
        self.assertEqual(pa.table(scan).to_pydict(), {"city": ["Lisbon"]})

    def test_a_selection(self) -> None:
        scan = pqgpu.Scan(mixed(), ["flag", "id"], row_groups="1,2", rows="5:1100")
        self.assert_same(pa.table(scan), pq.read_table(mixed(), columns=["flag", "id"])[1006:2101])
        scan = pqgpu.Scan(mixed(), ["id"], row_indices="3,7,1500,1501", limit=3)
        self.assert_same(pa.table(scan), pq.read_table(mixed(), columns=["id"]).take([3, 7, 1500]))
        self.assertEqual([batch.num_rows for batch in pqgpu.Scan(SAMPLE, [])], [8])
        self.assertEqual(pa.table(pqgpu.Scan(SAMPLE, [])).num_columns, 0)
        self.assertEqual(list(pqgpu.Scan(SAMPLE, row_groups="")), [])

    def test_cudfs_types(self) -> None:
        names = ["blob", "time", "map"]
        got = pa.table(pqgpu.Scan(mixed(), names, cudf_types=True))
        want = pq.read_table(mixed(), columns=names)
        got.validate(full=True)
        self.assertTrue(got["blob"].equals(want["blob"].cast("string")))
        self.assertTrue(got["time"].equals(want["time"].cast("int64").cast("duration[us]")))
        entries = pa.list_(pa.struct([want["map"].type.key_field, want["map"].type.item_field]))
        self.assertEqual(got["map"].to_pylist(), want["map"].cast(entries).to_pylist())
        with self.assertRaisesRegex(OSError, '"hash"') as raised:
            pa.table(pqgpu.Scan(mixed(), cudf_types=True))
        self.assertEqual(raised.exception.errno, errno.ENOSYS)

    def test_int96_and_a_string_that_is_not_utf8(self) -> None:
        path = FOLDER / "old.parquet"
        columns = {"at": pa.array([7], "timestamp[s]"), "text": pa.array([b"\xff"]).view("string")}
        pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)
        at = pa.table(pqgpu.Scan(path, int96_unit="ms"))["at"]
        self.assertEqual((at.type, at[0].value), (pa.timestamp("ms"), 7000))
        with self.assertRaisesRegex(OSError, "UTF-8"):
            list(pqgpu.Scan(path, validate_utf8=True))

    def test_a_damaged_page(self) -> None:
        for read in (list, pa.table):
            with self.assertRaisesRegex(OSError, "row group 1.*checksum"):
                read(pqgpu.Scan(damaged()))
        unchecked = pa.table(pqgpu.Scan(damaged(), checksums=False))
        self.assertEqual(unchecked["id"].to_pylist(), [0, 1, 2, 3, 4, 7])

    def test_example(self) -> None:
        want = pq.read_table(SAMPLE, columns=["id", "city"])
        self.assert_same(consumers.read_with_pyarrow(SAMPLE), want)


class TestBuffers(unittest.TestCase):
    def test_numpy_reads_them_in_place(self) -> None:
        def fetch(buffer: pqgpu.Buffer) -> NDArray[Any]:
            array = np.asarray(buffer)
            self.assertTrue(array.size == 0 or array.ctypes.data == buffer.address)
            return array

        compare_buffers(self, "cpu", fetch)

    def test_a_structs_fields_have_only_their_batchs_rows(self) -> None:
        scan = pqgpu.Scan(mixed(), ["user"], backend="cpu", batch_size=7, limit=30)
        got = [name for batch in scan for name in rebuild(batch["user"]["name"], np.asarray)]
        self.assertEqual(got, pq.read_table(mixed()).flatten()["user.name"][:30].to_pylist())

    def test_a_gpu_buffer_is_offered_only_to_gpu_libraries(self) -> None:
        need_driver()
        ids = next(iter(pqgpu.Scan(SAMPLE, backend="gpu")))["id"].values
        want = {"version": 3, "shape": (8,), "typestr": "<i8", "data": (ids.address, False)}
        self.assertEqual(ids.__cuda_array_interface__, want)
        with self.assertRaisesRegex(TypeError, "GPU memory"):
            np.asarray(ids)

    def test_a_batch_is_moved_once_and_not_from_under_a_buffer(self) -> None:
        batch = next(iter(pqgpu.Scan(SAMPLE, backend="cpu")))
        ids = np.asarray(batch["id"].values)
        self.assertRaises(BufferError, pa.record_batch, batch)
        del ids
        self.assertEqual(pa.record_batch(batch).num_rows, 8)
        self.assertRaisesRegex(ValueError, "moved", pa.record_batch, batch)
        self.assertRaisesRegex(ValueError, "moved", lambda: batch["id"])

    def test_the_bytes_of_strings_end_where_they_do(self) -> None:
        cities = pq.read_table(SAMPLE)["city"].to_pylist()[:4]
        for options in ({"backend": "cpu"}, {"backend": "cpu", "offset": 1}, {}):
            city = next(iter(pqgpu.Scan(SAMPLE, rows=(0, 4), **options)))["city"]
            size = len("".join(filter(None, cities[options.get("offset", 0) :])).encode())
            self.assertEqual(city.data()._layout["shape"], (size,))
            self.assertEqual(city.data(1)._layout["shape"], (1,))
            self.assertRaisesRegex(ValueError, f"{size} bytes", city.data, size + 1)
            self.assertRaises(ValueError, city.data, -1)

    def test_neither_a_scan_nor_a_batch_passes_for_a_list_of_names(self) -> None:
        scan = pqgpu.Scan(SAMPLE, backend="cpu")
        for convert in (pd.DataFrame, np.asarray):
            self.assertRaisesRegex(TypeError, "to_pandas", convert, scan)
            self.assertRaisesRegex(TypeError, "to_pyarrow", convert, next(iter(scan)))
        self.assertEqual(len(pa.table(scan).to_pandas()), 8)

    def test_a_buffer_that_the_type_lacks(self) -> None:
        batch = next(iter(pqgpu.Scan(SAMPLE, backend="cpu")))
        self.assertRaisesRegex(TypeError, "'city'", lambda: batch["city"].values)
        self.assertRaisesRegex(TypeError, "'id'", lambda: batch["id"].offsets)
        self.assertRaisesRegex(TypeError, "'items'", lambda: batch["items"].data(1))


class TestScan(unittest.TestCase):
    def test_bad_values(self) -> None:
        bad = {
            "backend": "tpu",
            "device": "-1",
            "row_groups": "0,,1",
            "rows": "3",
            "where": "id >",
            "checksums": "0",
        }
        for name, value in (bad | {"int96_unit": "day", "memory_limit": "1GB"}).items():
            with self.subTest(name), self.assertRaisesRegex(OSError, f'option "{name}"'):
                list(pqgpu.Scan(SAMPLE, None, **{name: value}))
        self.assertRaises(FileNotFoundError, list, pqgpu.Scan(FOLDER / "absent"))
        self.assertRaises(ValueError, pqgpu.Scan, SAMPLE, ["id\0"])

    def test_a_named_device_is_never_replaced_by_the_cpu(self) -> None:
        with self.assertRaises(OSError) as raised:
            list(pqgpu.Scan(SAMPLE, device=999))
        self.assertEqual(raised.exception.errno, errno.ENODEV)

    def test_a_capsule_that_nobody_takes_closes_its_file(self) -> None:
        path = Path(shutil.copy(SAMPLE, FOLDER))
        capsule = pqgpu.Scan(path).__arrow_c_stream__()
        self.assertTrue(is_open(path))
        del capsule
        self.assertFalse(is_open(path))
