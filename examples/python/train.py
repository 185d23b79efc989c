"""Trains a classifier on Parquet files that are in label order, and stops and resumes it.

Beside it, the same model learns from a full shuffle in memory. It uses a GPU if there is one.
"""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import pqgpu.torch

ROWS, WIDTH, LABELS, BATCH, EPOCHS = 100_000, 32, 10, 256, 2
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Batch = dict[str, torch.Tensor]


def write_files(folder: Path) -> Batch:
    """Write points around a centre for each label, and return them all."""
    rng = np.random.default_rng(0)
    label = np.arange(ROWS) * LABELS // ROWS
    x = (rng.normal(0, 0.4, (LABELS, WIDTH))[label] + rng.normal(size=(ROWS, WIDTH))).astype("f4")
    table = pa.table({"x": pa.FixedSizeListArray.from_arrays(x.ravel(), WIDTH), "label": label})
    for part in range(4):
        pq.write_table(table.slice(part * ROWS // 4, ROWS // 4), folder / f"{part}.parquet")
    return {"x": torch.tensor(x, device=DEVICE), "label": torch.tensor(label, device=DEVICE)}


def train(batches: Iterable[Batch], everything: Batch) -> float:
    """Return the loss on all rows of a new model that has learned from some batches."""
    torch.manual_seed(0)
    layers = torch.nn.Linear(WIDTH, 64), torch.nn.ReLU(), torch.nn.Linear(64, LABELS)
    model, loss = torch.nn.Sequential(*layers).to(DEVICE), torch.nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(model.parameters())
    for batch in batches:
        optimizer.zero_grad()
        loss(model(batch["x"]), batch["label"]).backward()
        optimizer.step()
    return float(loss(model(everything["x"]), everything["label"]).detach())


def epochs(dataset: pqgpu.torch.Dataset) -> Iterator[Batch]:
    for epoch in range(dataset.epoch, EPOCHS):
        dataset.set_epoch(epoch)
        yield from dataset


def load(folder: Path) -> pqgpu.torch.Dataset:
    return pqgpu.torch.Dataset(
        folder,
        batch_size=BATCH,
        shuffle_window=10_000,
        backend="gpu" if DEVICE == "cuda" else "cpu",
    )


def interrupted(folder: Path) -> Iterator[Batch]:
    before, after = load(folder), load(folder)
    yield from islice(epochs(before), 500)
    after.load_state_dict(before.state_dict())
    yield from epochs(after)


def main() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        everything = write_files(folder)
        shuffled = (rows for _ in range(EPOCHS) for rows in torch.randperm(ROWS).split(BATCH))
        in_order = (rows for _ in range(EPOCHS) for rows in torch.arange(ROWS).split(BATCH))
        runs = {
            "in label order": ({k: v[rows] for k, v in everything.items()} for rows in in_order),
            "in memory": ({k: v[rows] for k, v in everything.items()} for rows in shuffled),
            "pqgpu": epochs(load(folder)),
            "pqgpu, resumed": interrupted(folder),
        }
        return {name: train(batches, everything) for name, batches in runs.items()}


if __name__ == "__main__":
    for run, final_loss in main().items():
        print(f"{run}: loss {final_loss:.4f}")
