"""Time shuffled loaders into PyTorch on a GPU, and what they add to a training loop.

Needs the wheel of "make wheel", pyarrow, and a folder of the workloads that LOADS names. Hugging
Face's datasets is timed too if it is installed.
"""

import argparse
import importlib
import importlib.util
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import pqgpu
import pqgpu.torch
from harness import Table, number

BATCH, TOKENS = 1024, 32
# For each kind of data: its workload, its columns or all, and the rows of a shuffle window.
LOADS = {
    "embeddings": ("embeddings-snappy", ["embedding"], 100_000),
    "tokens": ("nested-snappy", ["tokens"], 3_000_000),
    "features": ("features-1000-columns", None, 200_000),
}
TRAININGS = [(256, 2, 1024), (1024, 4, 4096), (8192, 4, 4096)]  # rows, layers and their width


def with_pqgpu(kind: str, file: Path, *, shuffled: bool = True) -> Iterator[torch.Tensor]:
    _, columns, window = LOADS[kind]
    for batch in pqgpu.Scan(
        file, columns, batch_size=BATCH, shuffle_window=window if shuffled else None
    ):
        if kind == "features":
            yield torch.from_dlpack(batch.matrix(fill=0))
        elif kind == "tokens":
            yield torch.from_dlpack(batch["tokens"].tensor(length=TOKENS))
        else:
            yield torch.from_dlpack(batch["embedding"])


def upload(kind: str, rows: pa.Table) -> torch.Tensor:
    if kind == "features":
        dense = np.nan_to_num(np.stack([column.to_numpy() for column in rows.columns], 1))
    elif kind == "tokens":
        lists = rows.column(0).combine_chunks()
        dense = np.zeros((len(rows), TOKENS), np.int32)
        dense[np.arange(TOKENS) < np.diff(lists.offsets)[:, None]] = lists.flatten()
    else:
        dense = rows.column(0).combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
    return torch.from_numpy(dense).cuda()


def with_pyarrow(kind: str, file: Path) -> Iterator[torch.Tensor]:
    """Read all rows into memory, and shuffle them there."""
    table = pq.read_table(file, columns=LOADS[kind][1])
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    return (upload(kind, table.slice(at, BATCH)) for at in range(0, len(table), BATCH))


def with_datasets(kind: str, file: Path) -> Iterator[torch.Tensor]:
    """Shuffle its own copy of the rows, which it has made in the run that warms up."""
    datasets = importlib.import_module("datasets")
    datasets.disable_progress_bars()
    rows = datasets.Dataset.from_parquet(
        str(file), columns=LOADS[kind][1], cache_dir=str(file.parent / "datasets")
    )
    return map(partial(upload, kind), rows.shuffle(seed=0).with_format("arrow").iter(BATCH))


def milliseconds(*works: Callable[[], object], runs: int) -> list[float]:
    """Return the median time of each, run by turns after one turn to warm up."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(runs + 1):
        for own, work in zip(times, works, strict=True):
            start = time.perf_counter()
            work()
            torch.cuda.synchronize()
            own.append((time.perf_counter() - start) * 1e3)
    return [statistics.median(own[1:]) for own in times]


def drain(load: Callable[[], Iterable[Any]], batches: int | None = None) -> None:
    for _ in islice(load(), batches):
        pass


def loading(folder: Path, runs: int) -> Table:
    rows, sampled = [], 8
    for kind, (workload, _, _) in LOADS.items():
        file = folder / f"{workload}.parquet"
        ordered, ours = (partial(with_pqgpu, kind, file, shuffled=on) for on in (False, True))
        theirs = partial(with_pyarrow, kind, file)
        start = time.perf_counter()
        want = float(sum(tensor.sum(dtype=torch.float64) for tensor in theirs()))
        peers = [number((time.perf_counter() - start) * 1e3), "n/a"]
        got = float(sum(tensor.sum(dtype=torch.float64) for tensor in ours()))
        if abs(got - want) > 1e-6 * abs(want):
            raise SystemExit(f"{kind}: the loaders' sums differ: {got} and {want}")
        if importlib.util.find_spec("datasets"):
            load = partial(with_datasets, kind, file)
            one, more = milliseconds(*(partial(drain, load, n) for n in (1, 1 + sampled)), runs=1)
            peers[1] = number(
                one + (more - one) / sampled * pq.read_metadata(file).num_rows / BATCH
            )
        times = milliseconds(partial(drain, ordered), partial(drain, ours), runs=runs)
        rows.append([kind, *map(number, times), *peers])
    header = ["Data", "pqgpu, in order", "pqgpu, shuffled", "pyarrow", "datasets"]
    caption = (
        f"Milliseconds for an epoch of tensors on the GPU, in batches of {BATCH:,}. The peers "
        f"shuffle too. pyarrow is run once, and datasets is scaled up from {sampled} batches."
    )
    return Table(header, rows, caption)


def train(model: torch.nn.Module, load: Callable[[], Iterable[torch.Tensor]]) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    for x in load():
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(x).square().mean()
        loss.backward()
        optimizer.step()


def embeddings(file: Path, rows: int) -> Iterator[torch.Tensor]:
    _, columns, window = LOADS["embeddings"]
    dataset = pqgpu.torch.Dataset(file, columns, batch_size=rows, shuffle_window=window)
    return (batch["embedding"] for batch in dataset)


def training(folder: Path, runs: int) -> Table:
    file, rows = folder / "embeddings-snappy.parquet", []
    everything = torch.cat(list(with_pqgpu("embeddings", file)))
    for size, depth, width in TRAININGS:
        linear = map(
            torch.nn.Linear, [everything.shape[1], *[width] * (depth - 1)], [width] * depth
        )
        model = torch.nn.Sequential(
            *(m for layer in linear for m in (layer, torch.nn.GELU()))
        ).cuda()
        loads = partial(everything.split, size), partial(embeddings, file, size)
        base, ours = milliseconds(*(partial(train, model, load) for load in loads), runs=runs)
        rows.append(
            [
                f"{size:,}",
                f"{depth} of {width:,}",
                number(base),
                number(ours),
                f"{ours / base - 1:+.1%}",
            ]
        )
    header = ["Rows in a batch", "Layers", "Data on the GPU", "pqgpu, shuffled", "Difference"]
    return Table(header, rows, "Milliseconds for an epoch of an MLP on embeddings.", labels=2)


def main() -> None:
    tables = {table.__name__: table for table in (loading, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    print(tables[args.table](args.folder, args.runs).markdown())


if __name__ == "__main__":
    main()
