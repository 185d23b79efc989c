"""Tests shuffled rows, tensors and the loader for PyTorch."""

import contextlib
import datetime
import decimal
import functools
import importlib.util
import io
import pickle
import re
import types
import unittest
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pqgpu
from fixtures import FOLDER, REAL_GPU, ROOT, mixed, need_driver

ROWS = 3000
IMAGES = np.arange(ROWS * 6, dtype=np.float32).reshape(ROWS, 2, 3)


@functools.cache
def table():
    n = range(ROWS)
    return pa.table(
        {
            "id": pa.array(n),
            "label": pa.array([i * 10 // ROWS for i in n], pa.int32()),
            "flag": pa.array([i % 3 == 0 for i in n]),
            "score": pa.array([None if i % 5 == 0 else i / 2 for i in n], pa.float32()),
            "day": pa.array([datetime.date(1970, 1, 1) + datetime.timedelta(i) for i in n]),
            "price": pa.array([decimal.Decimal(i) / 4 for i in n]),
            "tokens": pa.array([[i] * (i % 4) for i in n], pa.list_(pa.int32())),
            "image": pa.FixedShapeTensorArray.from_numpy_ndarray(IMAGES),
            "text": pa.array(map(str, n)),
        }
    )


@functools.cache
def folder():
    path = FOLDER / "train"
    path.mkdir()
    for part in range(3):
        pq.write_table(table().slice(part * 1000, 1000), path / f"{part}.parquet", 400)
    return path


def host(tensor):
    return np.from_dlpack(tensor, device="cpu")


class Batches(unittest.TestCase):
    backend = "cpu"

    def scan(self, columns=None, **options):
        return pqgpu.Scan(folder(), columns, backend=self.backend, **options)

    def test_all_that_holds_numbers_is_a_tensor(self):
        batch = next(iter(self.scan(batch_size=50, shuffle_window=1000)))
        ids = host(batch["id"])
        self.assertEqual(len(set(host(batch["label"]))), 10)
        tokens, mask = batch["tokens"].padded(2, fill=-1)
        present = np.arange(2) < (ids % 4)[:, None]
        score = np.where(ids % 5 == 0, -1, ids / 2).astype(np.float32)
        for tensor, want in [
            (batch["flag"], ids % 3 == 0),
            (batch["score"].tensor(fill=-1), score),
            (batch["score"].mask(), ids % 5 != 0),
            (batch["day"], ids.astype(np.int32)),
            (batch["price"], ids / 4),
            (batch["image"], IMAGES[ids]),
            (tokens, np.where(present, ids[:, None], -1).astype(np.int32)),
            (mask, present),
            (batch["tokens"].values, ids.repeat(ids % 4).astype(np.int32)),
            (batch["tokens"].offsets, np.cumsum([0, *ids % 4], dtype=np.int32)),
            (
                batch.matrix(["score", "id"], fill=-1, dtype=np.float32),
                np.stack([score, ids], 1).astype(np.float32),
            ),
        ]:
            np.testing.assert_array_equal(host(tensor), want, strict=True)
        for name, words in {"score": "fill", "tokens": "Column.padded", "text": "utf8"}.items():
            with self.assertRaisesRegex(BufferError, f'"{name}".*{words}'):
                host(batch[name])
        with self.assertRaisesRegex(BufferError, "without a copy"):
            batch["flag"].__dlpack__(copy=False)

    def test_a_copy_is_the_callers_own(self):
        batch = next(iter(self.scan(["id"])))
        np.from_dlpack(batch["id"], device="cpu", copy=True)[0] = 7
        self.assertEqual(host(batch["id"])[0], 0)

    def test_any_batch_or_column_comes_to_the_host(self):
        want = pq.read_table(mixed()).slice(700, 700)
        _, batch, *_ = pqgpu.Scan(mixed(), backend=self.backend, batch_size=700)
        self.assertIsInstance(batch, Mapping)
        self.assertEqual(batch.to_pyarrow().to_pylist(), want.to_pylist())
        for name, column in batch.items():
            self.assertEqual(column.to_pyarrow().to_pylist(), want[name].to_pylist())
        self.assertEqual((len(batch), "id" in batch, batch.get("other")), (14, True, None))

    def test_ranks_have_as_many_batches_as_len_says(self):
        options = {"where": "flag or id < 500", "batch_size": 100, "drop_last": True}
        seen = []
        for rank in range(4):
            scan = self.scan(["id"], shard=(rank, 4), shuffle_window=150, **options)
            batches = [host(batch["id"]) for batch in scan]
            self.assertEqual((len(scan), scan.num_rows, len(batches)), (3, 300, 3))
            self.assertEqual((scan.stats["rows"], scan.stats["rows_expected"]), (300, 300))
            seen += np.concatenate(batches).tolist()
        self.assertEqual(len(set(seen)), 1200)
        self.assertEqual(pickle.loads(pickle.dumps(scan)).schema.names, ["id"])
        with self.assertRaisesRegex(TypeError, "num_rows"):
            len(self.scan())


class BatchesOnAGPU(Batches):
    backend = "gpu"

    def setUp(self):
        need_driver()


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Loader(unittest.TestCase):
    def dataset(self, **options):
        import pqgpu.torch

        options = {"batch_size": 256, "shuffle_window": 1000, "fill": -1, **options}
        backend = "gpu" if REAL_GPU else "cpu"
        return pqgpu.torch.Dataset(folder(), pad={"tokens": 2}, backend=backend, **options)

    def test_epochs_differ_and_a_state_resumes(self):
        def ids(batches):
            return [batch["id"].tolist() for batch in batches]

        dataset = self.dataset()
        first = ids(dataset)
        dataset.set_epoch(1)
        second, batches = ids(dataset), iter(dataset)
        self.assertNotEqual(first, second)
        self.assertEqual(len(second), len(dataset))
        for _ in range(5):
            batch = next(batches)
        self.assertEqual(batch["text"].to_pyarrow().to_pylist(), list(map(str, second[4])))
        self.assertEqual(batch["tokens_mask"].sum(1).tolist(), [min(i % 4, 2) for i in second[4]])
        resumed = self.dataset()
        resumed.load_state_dict(dataset.state_dict())
        resumed.set_epoch(1)
        self.assertEqual((ids(resumed), ids(resumed)), (second[5:], second))
        with self.assertRaisesRegex(ValueError, "another order"):
            self.dataset(shuffle_seed=1).load_state_dict(dataset.state_dict())
        by_groups = self.dataset(shuffle_window=None, shuffle_seed=0, row_groups=iter([0, 1]))
        self.assertEqual(len(ids(by_groups)), 4)
        with self.assertRaisesRegex(ValueError, "another order"):
            self.dataset(shuffle_window=None, row_groups=[0, 1]).load_state_dict(
                by_groups.state_dict()
            )

    def test_the_rank_comes_from_torch_distributed(self):
        import torch.distributed
        from torch.testing._internal.distributed.fake_pg import FakeStore

        seen = []
        for rank in range(2):
            torch.distributed.init_process_group("fake", rank=rank, world_size=2, store=FakeStore())
            loader = torch.utils.data.DataLoader(self.dataset(), batch_size=None)
            seen += [i for batch in loader for i in batch["id"].tolist()]
            torch.distributed.destroy_process_group()
        self.assertEqual((len(seen), len(set(seen))), (2560, 2560))

    def test_the_example_learns_as_from_a_full_shuffle(self):
        import train

        loss = train.main()
        self.assertAlmostEqual(loss["pqgpu"], loss["in memory"], delta=0.01)
        self.assertAlmostEqual(loss["pqgpu"], loss["pqgpu, resumed"], places=5)
        self.assertGreater(loss["in label order"], 1.5 * loss["pqgpu"])


class Manual(unittest.TestCase):
    def examples(self):
        return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S)

    def run_example(self, code, **names):
        here = FOLDER / "manual"
        (here / "train").mkdir(parents=True, exist_ok=True)
        rows = table().append_column("x", table()["image"].combine_chunks().storage)
        rows = rows.set_column(1, "label", rows["label"].cast(pa.int64()))
        pq.write_table(rows, here / "train" / "0.parquet")
        code = code.replace('"train/"', repr(f"{here}/train/"))
        with contextlib.redirect_stdout(io.StringIO()):
            exec(code, names := {"pqgpu": pqgpu, "pyarrow": pa, **names})
        return names

    def test_scans_and_tensors(self):
        _, scans, tensors = self.examples()
        self.assertEqual(len(self.run_example(scans)["table"]), ROWS // 2)
        names = self.run_example(tensors, torch=types.SimpleNamespace(from_dlpack=host))
        self.assertEqual([names[n].shape[1] for n in ("x", "mask", "features")], [6, 512, 2])

    @unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
    def test_the_training_loop(self):
        import torch

        model = torch.nn.Linear(6, 10).to("cuda" if REAL_GPU else "cpu")
        before, optimizer = model.bias.tolist(), torch.optim.Adam(model.parameters())
        code = self.examples()[0].replace("256,", f"256, backend={'gpu' if REAL_GPU else 'cpu'!r},")
        self.run_example(
            code, EPOCHS=2, model=model, optimizer=optimizer, loss=torch.nn.CrossEntropyLoss()
        )
        self.assertNotEqual(model.bias.tolist(), before)
