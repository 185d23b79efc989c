"""Tests the hand-offs that need a real GPU."""

import importlib
import os
import unittest
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

import consumers
import pqgpu
from fixtures import FOLDER, SAMPLE, mixed, need_gpu
from test_library import run
from test_loading import VECTORS, embeddings
from test_pqgpu import compare_buffers

KERNELS = """
// As cuDF does, reads whole words, here up to the 64-byte boundary. It counts the ones before
// bit `length`, and those from there on.
extern "C" __global__ void count_ones(const unsigned* words, long long length, unsigned* ones) {
  for (long long i = threadIdx.x; i < (length + 511) / 512 * 16; i += blockDim.x) {
    const long long left = length - 32 * i;
    const unsigned used = left >= 32 ? ~0u : left <= 0 ? 0u : (1u << left) - 1;
    atomicAdd(&ones[0], (unsigned)__popc(words[i] & used));
    atomicAdd(&ones[1], (unsigned)__popc(words[i] & ~used));
  }
}

extern "C" __global__ void copy_late(const long long* from, long long length, long long* to) {
  const long long start = clock64();
  while (clock64() - start < 500000000) {}
  for (long long i = threadIdx.x; i < length; i += blockDim.x) {
    to[i] = ((const volatile long long*)from)[i];
  }
}
"""


def need(module: str) -> Any:
    need_gpu()
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise unittest.SkipTest(str(error)) from None


def walk(column: pqgpu.Column) -> Iterator[pqgpu.Column]:
    yield column
    for child in column.children:
        yield from walk(child)


class TestCuPy(unittest.TestCase):
    def setUp(self) -> None:
        self.cupy = need("cupy")
        self.stream = self.cupy.cuda.Stream(non_blocking=True)
        self.stream.use()
        self.addCleanup(self.cupy.cuda.Stream.null.use)
        self.kernels = self.cupy.RawModule(code=KERNELS)

    def test_buffers_in_place_on_its_own_stream(self) -> None:
        def fetch(buffer: pqgpu.Buffer) -> NDArray[Any]:
            array = self.cupy.asarray(buffer)
            self.assertTrue(array.size == 0 or array.data.ptr == buffer.address)
            return np.asarray(array.copy().get())

        compare_buffers(self, "gpu", fetch)

    def count_ones(self, bitmap: pqgpu.Buffer, length: int) -> int:
        self.assertEqual(bitmap.address % 64, 0)
        ones = self.cupy.zeros(2, dtype=np.uint32)
        arguments = (self.cupy.asarray(bitmap), np.int64(length), ones)
        self.kernels.get_function("count_ones")((1,), (64,), arguments)
        used, padding = ones.get().tolist()
        self.assertEqual(padding, 0)
        return int(used)

    def test_bitmaps_read_by_words_have_zero_padding_and_the_null_count(self) -> None:
        names, nulls = pq.read_schema(mixed()).names, 0
        for rows in ("0:2500", "3:4", "7:519", "13:526", "990:1033"):
            for batch in pqgpu.Scan(mixed(), backend="gpu", rows=rows):
                for column in (part for name in names for part in walk(batch[name])):
                    with self.subTest(rows=rows, column=column.name):
                        if column.validity:
                            valid = self.count_ones(column.validity, column.length)
                            self.assertEqual(column.length - valid, column.null_count)
                            nulls += column.null_count
                        elif column.format != "n":
                            self.assertEqual(column.null_count, 0)
                        if column.format == "b":
                            self.count_ones(column.values, column.length)
        self.assertGreater(nulls, 0)

    def test_a_batch_dropped_while_a_kernel_waits_to_read_it(self) -> None:
        length = 100_000
        paths = [FOLDER / "up.parquet", FOLDER / "down.parquet"]
        for path, sign in zip(paths, (1, -1), strict=True):
            pq.write_table(pa.table({"n": sign * np.arange(length)}), path)
        copy = self.cupy.zeros(length, dtype=np.int64)
        copy_late = self.kernels.get_function("copy_late")

        (batch,) = pqgpu.Scan(paths[0], backend="gpu")
        copy_late((1,), (256,), (self.cupy.asarray(batch["n"].values), np.int64(length), copy))
        self.assertFalse(self.stream.done)
        del batch
        self.assertFalse(self.stream.done, "the release has waited for the kernel")
        list(pqgpu.Scan(paths[1], backend="gpu"))
        np.testing.assert_array_equal(copy.get(), np.arange(length))

    def test_dlpack(self) -> None:
        scan = pqgpu.Scan(embeddings(), ["vector"], backend="gpu", batch_size=50)
        tensors = [self.cupy.from_dlpack(batch["vector"]) for batch in scan]
        np.testing.assert_array_equal(self.cupy.concatenate(tensors).get(), VECTORS, strict=True)

    def test_example(self) -> None:
        want = sum(pq.read_table(SAMPLE)["id"].to_pylist())
        self.assertEqual(consumers.sum_with_cupy(SAMPLE), want)


class TestTorch(unittest.TestCase):
    def setUp(self) -> None:
        self.torch = need("torch")

    def test_buffers_in_place_on_its_own_stream(self) -> None:
        def fetch(buffer: pqgpu.Buffer) -> NDArray[Any]:
            tensor = self.torch.as_tensor(buffer, device="cuda")
            self.assertTrue(tensor.numel() == 0 or tensor.data_ptr() == buffer.address)
            return np.asarray(tensor.clone().cpu().numpy())

        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            compare_buffers(self, "gpu", fetch)

    def test_dlpack_in_place(self) -> None:
        batch = next(iter(pqgpu.Scan(embeddings(), backend="gpu")))
        tensor = self.torch.from_dlpack(batch["vector"])
        self.assertEqual(tensor.data_ptr(), batch["vector"].children[0].values.address)

    def test_the_loader_example(self) -> None:
        ranks = [list(consumers.load_embeddings(embeddings(), "vector", r, 2, 7)) for r in (0, 1)]
        rows = self.torch.cat(ranks[0] + ranks[1])
        self.assertTrue(rows.is_cuda)
        np.testing.assert_array_equal(np.sort(rows.cpu().numpy(), axis=0), VECTORS, strict=True)

    def test_example(self) -> None:
        want = len("".join(pq.read_table(SAMPLE)["city"].to_pylist()).encode())
        self.assertEqual(consumers.count_bytes_with_torch(SAMPLE), want)


class TestGorgonia(unittest.TestCase):
    def test_example(self) -> None:
        need_gpu()
        program = os.environ.get("PQGPU_CONTAINS")
        if not program:
            self.skipTest("PQGPU_CONTAINS does not name the program built from pqcu/contains")
        texts = pq.read_table(mixed())["text"].drop_null().to_pylist()
        # The empty word tells a null from an empty string, and "parquet" can span two rows.
        for word in ("parquet", "naïve", "", "absent"):
            with self.subTest(word):
                want = sum(word in text for text in texts)
                self.assertEqual(run(program, mixed(), "text", word), f"{want}\n")
