"""A loader for PyTorch. No other module of the package imports that."""

from __future__ import annotations

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import torch
import torch.distributed
import torch.utils.data

from pqgpu._column import TensorOptions, _number
from pqgpu._scan import Options, Scan, StrPath, _texts

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from pqgpu._batch import Batch
    from pqgpu._column import Column, Length

T = TypeVar("T")
# The formats of Booleans, integers, floats, decimals, dates, times, timestamps and durations.
_NUMBERS = re.compile(r"[bcCsSiIlLefg]$|d:|t[dtsD]")
# The options that decide which rows come, and in which order.
_ORDER = ["table_version", "row_groups", "rows", "row_indices", "where", "shuffle_seed"]
_ORDER += ["shuffle_window", "shard", "drop_last", "offset", "limit", "statistics"]


def _holds_numbers(column: Column) -> bool:
    while column.format[:2] in ("+l", "+L", "+w"):
        column = column.children[0]
    return column.dictionary is None and _NUMBERS.match(column.format) is not None


def _in_bursts(items: Iterator[T], rows: int) -> Iterator[T]:
    """Take items some at a time, and let go of them together. An error follows those before it.

    Between two steps of training the library's threads have gone to sleep and its code has left
    the cache, so a batch alone costs several times what one of many does. That matters little for
    batches of many rows, of which a burst would only wait for more than has been decoded.
    """
    most, seconds = min(64, 8192 // rows), 0.002
    size = 1
    while True:
        burst: list[T] = []
        end = time.perf_counter() + seconds
        try:
            while not burst or (len(burst) < size and time.perf_counter() < end):
                burst.append(next(items))
        except StopIteration:
            yield from burst
            return
        except Exception:
            yield from burst
            raise
        yield from burst
        size = min(4 * size, most)


class Dataset(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """Batches as dicts of tensors on the GPU, or without one on the CPU. It needs no DataLoader.

    It takes the keywords of a Scan. In a distributed run each rank reads its own shard, on its
    current CUDA device, and drop_last is on, so that all have as many batches.

    A column that holds no numbers stays a pqgpu.Column: see its to_pyarrow. A tensor may share
    memory with others, so clone one before writing to it.

    Args:
        pad: for columns of lists, the length to pad or cut them to, or "longest". Each gets a
            mask, under its name with "_mask".
        fill: the number for nulls and padding, in all columns or by column.
        transform: makes what is given of each pqgpu.Batch, in place of all that.
    """

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        columns: Sequence[str] | None = None,
        *,
        pad: Mapping[str, Length] | None = None,
        fill: float | Mapping[str, float] | None = None,
        transform: Callable[[Batch], Any] | None = None,
        **options: Unpack[Options],
    ) -> None:
        if not options.get("batch_size"):
            raise TypeError("a Dataset needs a batch_size")
        if transform is not None and (pad or fill is not None):
            raise TypeError("a transform takes the place of pad and fill")
        self._path = path if isinstance(path, str | os.PathLike) else list(path)
        self._columns, self._options = columns, options
        for name, value in options.items():
            if isinstance(value, Iterator):  # Each epoch needs it again.
                options[name] = list(value)  # type: ignore[literal-required]
        self._pad, self._fill, self._transform = dict(pad or {}), fill, transform
        self._epoch = 0
        self._rows = 0  # that have been given of this epoch
        self._resumes = False
        self._counted: tuple[str, Scan] | None = None
        self._latest = Scan(self._path, columns, **options)

    def _given(self) -> Options:
        """Return the options, with those that follow from torch.distributed."""
        options = Options()
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            rank, world_size = torch.distributed.get_rank(), torch.distributed.get_world_size()
            options.update({"shard": (rank, world_size), "drop_last": world_size > 1})
        if torch.cuda.is_initialized():
            options["device"] = torch.cuda.current_device()
        options.update({k: v for k, v in self._options.items() if v is not None})  # type: ignore[typeddict-item]
        return options

    def _order(self) -> str:
        """Return text that is the same for reads in which a count of rows means the same.

        The rank is no part of it, so that one rank's checkpoint serves them all.
        """
        options: dict[str, Any] = {**self._given()}
        options["shard"] = options.get("shard", (0, 1))[1]
        options["drop_last"] = options["batch_size"] if options.get("drop_last") else None
        paths = self._path if isinstance(self._path, list) else [self._path]
        names = [Path(path).name for path in paths]  # Their folder may have moved.
        texts = [_texts("world_size" if n == "shard" else n, options.get(n)) for n in _ORDER]
        return hashlib.sha256(repr((names, texts)).encode()).hexdigest()

    def _scan(self, done: int) -> Scan:
        options = self._given()
        if "shuffle_seed" in options or "shuffle_window" in options:
            golden = 0x9E3779B97F4A7C15  # so that one seed's epochs are not the next one's
            options["shuffle_seed"] = (
                (options.get("shuffle_seed") or 0) + self._epoch * golden
            ) % 2**64
        if done:
            options["offset"] = (options.get("offset") or 0) + done
            if (limit := options.get("limit")) is not None:
                options["limit"] = limit - done
        return Scan(self._path, self._columns, **options)

    def set_epoch(self, epoch: int) -> None:
        """Give each epoch its own order. A state that has been loaded for this epoch stays."""
        if epoch != self._epoch:
            self._epoch, self._rows, self._resumes = epoch, 0, False

    @property
    def epoch(self) -> int:
        return self._epoch

    def state_dict(self) -> dict[str, Any]:
        """The epoch, and how many of its rows have been given."""
        return {"epoch": self._epoch, "rows": self._rows, "order": self._order()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from a state, with the batches that would have followed it."""
        if state["order"] != self._order():
            raise ValueError(
                "the state is of another order of rows: it needs the same paths, seed, window, "
                "filter and world size, and with drop_last the same batch size"
            )
        self._epoch, self._rows, self._resumes = state["epoch"], state["rows"], True

    def __len__(self) -> int:
        """The batches of a whole epoch, on this rank."""
        if self._counted is None or self._counted[0] != self._order():
            self._counted = (self._order(), self._scan(0))
        return len(self._counted[1])

    @property
    def stats(self) -> dict[str, Any]:
        """Those of the latest loop: see Scan.stats."""
        return self._latest.stats

    def __iter__(self) -> Iterator[Any]:
        if torch.utils.data.get_worker_info() is not None:
            raise RuntimeError(
                "pqgpu reads ahead on threads of its own: loop over the Dataset itself, or give "
                "the DataLoader num_workers=0 and batch_size=None"
            )
        self._rows, self._resumes = self._rows if self._resumes else 0, False
        self._latest = self._scan(self._rows)
        return self._batches(self._latest)

    def _batches(self, scan: Scan) -> Iterator[Any]:
        size = int(self._options["batch_size"] or 1)
        if self._transform is not None:
            for batch in _in_bursts(iter(scan), size):
                self._rows += batch.num_rows
                yield self._transform(batch)
            return
        for rows, item in _in_bursts(self._converted(scan), size):
            self._rows += rows
            yield dict(item)

    def _converted(self, scan: Scan) -> Iterator[tuple[int, dict[str, Any]]]:
        convert = None
        for batch in scan:
            convert = convert or self._converter(batch)
            yield batch.num_rows, convert(batch)

    def _converter(self, first: Batch) -> Callable[[Batch], dict[str, Any]]:
        numbers = {name for name, column in first.items() if _holds_numbers(column)}
        fills = (
            self._fill if isinstance(self._fill, Mapping) else dict.fromkeys(numbers, self._fill)
        )
        if unknown := {*self._pad, *fills} - numbers:
            raise KeyError(f"{min(unknown)!r} is no column of numbers, to pad or to fill")
        if taken := {f"{name}_mask" for name in self._pad} & set(first):
            raise KeyError(f"a mask would take the name of the column {min(taken)!r}")

        # Each item's name, its column, and what makes its tensor if it is one.
        items: list[tuple[str, str, TensorOptions | None]] = []
        for name in first:
            length = self._pad.get(name)
            fill = _number(fills.get(name) if length is None else fills.get(name) or 0)
            options = TensorOptions(fill=fill, length=length) if name in numbers else None
            items.append((name, name, options))
        items += [
            (f"{n}_mask", n, TensorOptions(mask=True, length=x)) for n, x in self._pad.items()
        ]

        return lambda batch: {
            key: batch[name]
            if options is None
            else torch.from_dlpack(batch._capsule(name, options))
            for key, name, options in items
        }
