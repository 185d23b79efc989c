"""Tests what feeding a model takes: folders, shards, tensors and worker processes."""

import functools
import pickle
import sys
import unittest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pqgpu
from fixtures import FOLDER, mixed, need_driver
from test_library import run

ROWS, WIDTH = 390, 5
VECTORS = np.arange(ROWS * WIDTH, dtype=np.float32).reshape(ROWS, WIDTH)


@functools.cache
def embeddings() -> Path:
    """Returns a folder of three partitions. The lists of "uneven" have one length on average."""
    root, ids = FOLDER / "embeddings", np.arange(ROWS)
    columns = {
        "id": ids,
        "part": ids // 130,
        "half": ids.astype(np.float16),
        "vector": pa.array(list(VECTORS)),
        "fixed": pa.FixedSizeListArray.from_arrays(VECTORS.ravel().astype(np.uint16), WIDTH),
        "uneven": [[1], [1, 2, 3]] * (ROWS // 2),
        "holes": [[1, None]] * ROWS,
    }
    for part in range(3):
        (root / f"part={part}").mkdir(parents=True)
        rows = pa.table(columns).drop_columns("part")[130 * part : 130 * (part + 1)]
        pq.write_table(rows, root / f"part={part}" / "0.parquet", row_group_size=40)
    return root


def ids_of(scan: pqgpu.Scan) -> list[int]:
    return [int(i) for batch in scan for i in np.from_dlpack(batch["id"])]


class TestShards(unittest.TestCase):
    def test_they_are_equal_have_each_row_once_and_resume(self) -> None:
        scan = functools.partial(pqgpu.Scan, embeddings(), ["id"], backend="cpu", shuffle_seed=3)
        shards = [ids_of(scan(shard=(rank, 4), batch_size=32)) for rank in range(4)]
        self.assertEqual(list(map(len, shards)), [98, 98, 97, 97])
        together = [i for shard in shards for i in shard]
        self.assertTrue(sorted(together) == list(range(ROWS)) != together)
        resumed = pickle.loads(pickle.dumps(scan(shard=(1, 4), offset=64, where=None)))
        self.assertEqual(ids_of(resumed), shards[1][64:])

    def test_several_paths_a_glob_and_a_filter(self) -> None:
        paths = [embeddings() / "part=2", f"{embeddings()}/part=[01]"]
        scan = pqgpu.Scan(paths, backend="cpu", where="part != 1 and id in (0, 130, 260)")
        self.assertEqual(ids_of(scan), [260, 0])

    def test_a_list_of_one_file_has_the_columns_of_a_list_of_several(self) -> None:
        files = sorted(embeddings().glob("part=*/*"))
        several = pa.schema(pqgpu.Scan(files, backend="cpu"))
        self.assertIn("part", several.names)
        self.assertEqual(pa.schema(pqgpu.Scan(files[:1], backend="cpu")), several)
        self.assertNotIn("part", pa.schema(pqgpu.Scan(files[0], backend="cpu")).names)

    def test_a_range_of_rows(self) -> None:
        scan = functools.partial(pqgpu.Scan, embeddings(), backend="cpu")
        self.assertEqual(ids_of(scan(rows=range(10, 12))), [10, 11])
        self.assertEqual(ids_of(scan(rows=range(10, 13))), [10, 11, 12])
        self.assertEqual(ids_of(scan(rows=range(12, 10))), [])
        self.assertEqual(ids_of(scan(rows=slice(ROWS - 1, None))), [ROWS - 1])
        self.assertEqual(ids_of(scan(row_indices=range(0, 4, 2))), [0, 2])
        self.assertRaisesRegex(ValueError, "row_indices", scan, rows=range(0, 4, 2))
        self.assertRaises(OSError, ids_of, scan(rows=slice(0, -1)))
        self.assertRaises(TypeError, scan, shard=range(2))
        self.assertRaises(TypeError, scan, rows={1, 2})

    def test_only_a_table_has_versions(self) -> None:
        scan = pqgpu.Scan(embeddings(), backend="cpu", table_version=0)
        self.assertRaisesRegex(OSError, "Delta table", list, scan)

    def test_numbers_in_sequences(self) -> None:
        scan = functools.partial(pqgpu.Scan, embeddings(), backend="cpu")
        self.assertEqual(ids_of(scan(row_indices=[])), [])
        self.assertEqual(ids_of(scan(row_groups=[1, 2], rows=(39, 41))), [79, 80])
        self.assertEqual(ids_of(scan(row_indices=np.array([3, 7]), shard=[1, 2])), [7])
        self.assertIn("part", next(iter(scan())))


class TestDLPack(unittest.TestCase):
    def test_tensors_share_their_batch_and_outlive_it(self) -> None:
        names = ["id", "half", "vector", "fixed"]
        for options in ({}, {"batch_size": 7}, {"batch_size": 100, "large_offsets": True}):
            tensors = []
            for batch in pqgpu.Scan(embeddings(), names, backend="cpu", **options):
                tensors.append([np.from_dlpack(batch[name]) for name in names])
                self.assertEqual(tensors[-1][0].ctypes.data, batch["id"].values.address)
                self.assertFalse(tensors[-1][0].flags.writeable)
            ids, halves, vectors, fixed = map(np.concatenate, zip(*tensors, strict=True))
            np.testing.assert_array_equal(ids, np.arange(ROWS), strict=True)
            np.testing.assert_array_equal(halves, ids.astype(np.float16), strict=True)
            np.testing.assert_array_equal(vectors, VECTORS, strict=True)
            np.testing.assert_array_equal(fixed, VECTORS.astype(np.uint16), strict=True)

    def test_a_consumer_from_before_version_1(self) -> None:
        column = next(iter(pqgpu.Scan(embeddings(), backend="cpu", batch_size=ROWS)))["vector"]

        class Old:
            def __dlpack__(self, **_: object) -> object:
                return column.__dlpack__()

        np.testing.assert_array_equal(np.from_dlpack(Old()), VECTORS)

    def refusals(self, backend: str) -> None:
        batch = next(iter(pqgpu.Scan(embeddings(), backend=backend)))
        other = next(iter(pqgpu.Scan(mixed(), backend=backend)))
        self.assertIn("dltensor_versioned", repr(batch["vector"].__dlpack__(max_version=(1, 1))))
        for column, words in (
            (batch["uneven"], "unequal lengths"),
            (batch["holes"], "null"),
            (other["real"], "null"),
            (other["text"], "not utf8"),
            (other["flag"], "null"),
        ):
            with self.assertRaisesRegex(BufferError, f'"{column.name}".*{words}'):
                column.__dlpack__()

    def test_what_is_no_tensor_on_the_cpu(self) -> None:
        self.refusals("cpu")

    def test_what_is_no_tensor_on_the_gpu(self) -> None:
        need_driver()
        self.refusals("gpu")


FORK = """
import os, signal, sys
import pqgpu

scan = pqgpu.Scan(sys.argv[1], ["id"], backend="cpu")
held = []
if sys.argv[2] == "after":
    batches = iter(scan)
    held = [next(batches)["id"].__dlpack__(), scan.__arrow_c_stream__(), batches]
if os.fork() == 0:
    signal.alarm(20)
    for rows in (scan, *held[2:]):
        try:
            print(sum(batch.num_rows for batch in rows))
        except OSError as error:
            print(error)
    del held
else:
    sys.exit(os.wait()[1])
"""


class TestFork(unittest.TestCase):
    def test_a_child_reads_if_its_parent_has_not(self) -> None:
        self.assertEqual(run(sys.executable, "-c", FORK, embeddings(), "before"), f"{ROWS}\n")

    def test_otherwise_it_fails_at_once_with_the_cure(self) -> None:
        output = run(sys.executable, "-c", FORK, embeddings(), "after")
        self.assertEqual(output.count('multiprocessing_context="spawn"'), 2)
