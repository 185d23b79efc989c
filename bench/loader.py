"""The tables of shuffled loaders into PyTorch on a GPU, and of what they add to a training loop.

They need the wheel of "make wheel". Hugging Face's datasets is timed too if it is installed.
"""

import importlib
import importlib.util
import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import pqgpu
import pqgpu.torch
from harness import FAILED, Table, number, on_cores, run
from reads import named

warnings.filterwarnings("ignore", "The given NumPy array is not writable")

BATCH, TOKENS = 1024, 1024
# For each kind of data: its workload, its columns or all, and the rows of a shuffle window.
LOADS = {
    "embeddings": ("embeddings-snappy", ["embedding"], 100_000),
    "tokens": ("tokens-snappy", ["tokens"], 100_000),
    "features": ("features-1000-columns", None, 200_000),
}
MOST_STEPS, SAMPLE_SECONDS = 400, 2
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


def with_datasets(kind: str, table: pa.Table) -> Iterator[torch.Tensor]:
    """Shuffle rows that are in memory, as its own copy of a file would be once converted."""
    rows = importlib.import_module("datasets").Dataset(table, fingerprint=kind)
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


def drain(load: Callable[[], Iterable[Any]]) -> None:
    for _ in load():
        pass


def scaled_up(load: Callable[[], Iterator[Any]], batches: int) -> float:
    """Return the milliseconds that an epoch would take, at the rate of its start."""
    start = time.perf_counter()
    times = []
    for _ in load():
        times.append(time.perf_counter() - start)
        if times[-1] - times[0] > SAMPLE_SECONDS:
            break
    return 1e3 * (times[0] + (times[-1] - times[0]) * (batches - 1) / max(len(times) - 1, 1))


def loading(paths: list[Path], runs: int) -> Table:
    rows = []
    for kind, file in [(kind, p) for kind, load in LOADS.items() for p in named(paths, load[:1])]:
        ordered, ours = (partial(with_pqgpu, kind, file, shuffled=on) for on in (False, True))
        theirs = partial(with_pyarrow, kind, file)
        start = time.perf_counter()
        want = float(sum(tensor.sum(dtype=torch.float64) for tensor in theirs()))
        peers = [number((time.perf_counter() - start) * 1e3), number(None)]
        got = float(sum(tensor.sum(dtype=torch.float64) for tensor in ours()))
        if abs(got - want) > 1e-6 * abs(want):
            raise SystemExit(f"{kind}: the loaders' sums differ: {got} and {want}")
        if importlib.util.find_spec("datasets"):
            importlib.import_module("datasets")  # so that the import is not timed
            table = pq.read_table(file, columns=LOADS[kind][1])
            batches = -(-len(table) // BATCH)
            peers[1] = number(scaled_up(partial(with_datasets, kind, table), batches))
        times = milliseconds(partial(drain, ordered), partial(drain, ours), runs=runs)
        rows.append([kind, *map(number, times), *peers])
    header = ["Data", "pqgpu, in order", "pqgpu, shuffled", "pyarrow", "datasets"]
    caption = (
        f"Milliseconds for an epoch of tensors on the GPU, in batches of {BATCH:,}. The peers "
        "shuffle too. pyarrow is run once. datasets has the rows in memory beforehand, and its "
        f"time is scaled up from its first {SAMPLE_SECONDS} s."
    )
    return Table(header, rows, caption)


def train(model: torch.nn.Module, load: Callable[[], Iterable[torch.Tensor]]) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    for x in islice(load(), MOST_STEPS):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(x).square().mean()
        loss.backward()
        optimizer.step()


def embeddings(file: Path, rows: int, window: int | None) -> Iterator[torch.Tensor]:
    dataset = pqgpu.torch.Dataset(file, ["embedding"], batch_size=rows, shuffle_window=window)
    return (batch["embedding"] for batch in dataset)


def first_batch(load: Callable[[], Iterable[Any]]) -> float:
    """Return the milliseconds until it comes."""
    start = time.perf_counter()
    batches = iter(load())
    next(batches)
    return (time.perf_counter() - start) * 1e3


def training(paths: list[Path], runs: int) -> Table:
    rows = []
    for file, (size, depth, width) in product(named(paths, ["embeddings-snappy"]), TRAININGS):
        everything = torch.cat(list(embeddings(file, size, None)))
        linear = map(
            torch.nn.Linear, [everything.shape[1], *[width] * (depth - 1)], [width] * depth
        )
        model = torch.nn.Sequential(
            *(m for layer in linear for m in (layer, torch.nn.GELU()))
        ).cuda()
        windows = None, LOADS["embeddings"][2]
        loads = (
            partial(everything.split, size),
            *(partial(embeddings, file, size, w) for w in windows),
        )
        base, *ours = milliseconds(
            *(partial(train, model, load) for load in loads), runs=min(runs, 3)
        )
        rows.append([f"{size:,}", f"{depth} of {width:,}", number(base)])
        rows[-1] += [f"{number(ms)} ({ms / base - 1:+.0%})" for ms in ours]
        rows[-1].append(number(statistics.median(first_batch(loads[-1]) for _ in range(runs))))
    header = ["Rows in a batch", "Layers", "Data on the GPU", "pqgpu, in order", "pqgpu, shuffled"]
    header.append("Its first batch")
    caption = f"Milliseconds to train an MLP on embeddings, for an epoch or {MOST_STEPS} steps."
    return Table(header, rows, caption, labels=2)


def training_on_four_cores(paths: list[Path], runs: int) -> Table:
    """Go counts its cores when it starts, so this takes a new process."""
    command = on_cores(4, [sys.executable, __file__, str(runs), *map(str, paths)])
    result = run(command)
    return Table(**result["table"]) if result else Table([""], [[FAILED]], "", labels=0)


if __name__ == "__main__":
    table = training(list(map(Path, sys.argv[2:])), int(sys.argv[1]))
    print(json.dumps({"table": asdict(replace(table, caption="The same on 4 cores."))}))
