"""Hands columns, such as those of testdata/sample.parquet, to pyarrow, CuPy and PyTorch."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

import pqgpu


def read_with_pyarrow(path: Path) -> pa.Table:
    return pa.table(pqgpu.Scan(path, ["id", "city"]))


def sum_with_cupy(path: Path) -> int:
    import cupy

    total = 0
    for batch in pqgpu.Scan(path, ["id"], backend="gpu"):
        total += cupy.asarray(batch["id"].values).sum()
    return int(total)


def count_bytes_with_torch(path: Path) -> int:
    import torch

    total = 0
    for batch in pqgpu.Scan(path, ["city"], backend="gpu"):
        text = torch.as_tensor(batch["city"].data(), device="cuda")
        total += len(text)
    return total


def load_embeddings(
    folder: Path, column: str, rank: int, world_size: int, epoch: int, done: int = 0
) -> Iterator[object]:
    import torch

    scan = pqgpu.Scan(
        folder, [column], batch_size=1024, shuffle_seed=epoch, shard=(rank, world_size), offset=done
    )
    for batch in scan:
        yield torch.from_dlpack(batch[column])
