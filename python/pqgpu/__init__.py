"""Reads Parquet on a GPU or the CPU, for PyTorch, CuPy, NumPy and Arrow to use without a copy.

    for batch in pqgpu.Scan("train/", ["embedding"], batch_size=1024, shuffle_window=100_000):
        embeddings = torch.from_dlpack(batch["embedding"])

pqgpu.torch.Dataset is a loader for training, with ranks, epochs and checkpoints.

A process may fork only until its first read. After that, spawn its children.
"""

from pqgpu._batch import Batch
from pqgpu._column import Buffer, Column, Tensor
from pqgpu._scan import Options, Scan

__version__ = "0.1.0"
__all__ = ["Batch", "Buffer", "Column", "Options", "Scan", "Tensor"]
