"""Reads Parquet on a GPU or the CPU, for PyTorch, CuPy, NumPy and Arrow to use without a copy.

    for batch in pqgpu.Scan("train/", ["embedding"], batch_size=1024, shard=(rank, world_size)):
        embeddings = torch.from_dlpack(batch["embedding"])

A process may fork only until its first read. After that, spawn its children.
"""

from pqgpu._batch import Batch, Buffer, Column
from pqgpu._scan import Scan

__version__ = "0.1.0"
__all__ = ["Batch", "Buffer", "Column", "Scan"]
