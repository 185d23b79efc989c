"""Time a loader of embeddings into PyTorch on a GPU, beside pyarrow with a copy to the device.

Needs the wheel of "make wheel", pyarrow, and the workload embeddings-snappy.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import torch

import pqgpu
from harness import Table, number
from peers import median_ms

COLUMN = "embedding"


def with_pqgpu(file: str, rows: int) -> Iterator[torch.Tensor]:
    for batch in pqgpu.Scan(file, [COLUMN], backend="gpu", batch_size=rows):
        yield torch.from_dlpack(batch[COLUMN])


def upload(batch: pa.RecordBatch) -> torch.Tensor:
    return torch.from_numpy(batch[COLUMN].flatten().to_numpy().reshape(len(batch), -1)).cuda()


def with_pyarrow(file: str, rows: int) -> Iterator[torch.Tensor]:
    return map(upload, pq.ParquetFile(file).iter_batches(rows, columns=[COLUMN]))


def with_pyarrow_table(file: str, rows: int) -> Iterator[torch.Tensor]:
    return map(upload, pq.read_table(file, columns=[COLUMN]).to_batches(rows))


def total(load: Callable[[], Iterator[torch.Tensor]]) -> float:
    return float(sum(tensor.sum(dtype=torch.float64) for tensor in load()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1024, 8192])
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    rows = []
    for size in args.batch_sizes:
        loaders = (with_pqgpu, with_pyarrow, with_pyarrow_table)
        loads = [partial(total, partial(loader, args.file, size)) for loader in loaders]
        sums = [load() for load in loads]
        if max(sums) - min(sums) > 1e-6 * max(map(abs, sums)):
            raise SystemExit(f"the loaders' sums differ: {sums}")
        rows.append([f"{size:,}", *(number(median_ms(load, args.runs)) for load in loads)])
    header = ["Rows in a batch", "pqgpu", "pyarrow, iter_batches", "pyarrow, read_table"]
    print(Table(header, rows, "Milliseconds to sum all embeddings on the GPU.").markdown())


if __name__ == "__main__":
    main()
