"""A read."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from pqgpu._batch import Batch, Fields
from pqgpu._library import (
    DeviceArray,
    DeviceStream,
    Monitor,
    Owned,
    Schema,
    Stream,
    call,
    refuse_unknown,
    strings,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keywords of a Scan. None leaves one out.

    Which rows, in the order that they apply:
        table_version: of a Delta table; the latest by default
        row_groups: their indices, counted through all files
        rows: a range of the rows of those row groups
        row_indices: ascending numbers of the rows of those row groups
        where: a filter, such as "status >= 500 and url is not null"
        shuffle_seed: decides an order of the row groups, or with a window of the rows
        shuffle_window: shuffles rows, so many at a time, drawn evenly from all files
        shard: (rank, world_size), for one of so many parts
        drop_last: gives only whole batches, and as many to every rank
        offset: the rows to pass over, as when a run resumes
        limit: the most rows to give

    Their form:
        batch_size: the rows of every batch but the last; by default whatever is fastest
        row_positions: the name of a column to add, with each row's number in its file
        file_names: the name of a column to add, with each row's file
        dictionary: the fields to read as dictionary arrays
        large_offsets: gives strings and lists 64-bit offsets
        string_views: gives strings and binaries as views
        int96_unit: that of INT96 timestamps; "ns" by default
        calendar_rebase: False reads the old dates of Spark's legacy calendar as they are stored
        cudf_types: gives the types that cuDF needs

    Checks:
        checksums: False skips the pages' stored checksums
        validate_utf8: makes a string that is not UTF-8 an error
        strict_variant_paths: makes a VARIANT's value of another type an error, not a null
        statistics: False skips no rows by statistics, page indexes or bloom filters

    Resources:
        backend: where to decode; "auto" is the GPU if there is one
        device: a CUDA ordinal; 0 by default
        memory_limit: bytes of working memory; 4 GiB by default
        max_requests: the most to a server in flight; by default as many as pay
    """

    table_version: int | None
    row_groups: Iterable[int] | None
    rows: range | slice | tuple[int, int] | None
    row_indices: Iterable[int] | None
    where: str | None
    shuffle_seed: int | None
    shuffle_window: int | None
    shard: tuple[int, int] | None
    drop_last: bool | None
    offset: int | None
    limit: int | None
    batch_size: int | None
    row_positions: str | None
    file_names: str | None
    dictionary: str | Iterable[str] | None
    large_offsets: bool | None
    string_views: bool | None
    int96_unit: Literal["s", "ms", "us", "ns"] | None
    calendar_rebase: bool | None
    cudf_types: bool | None
    checksums: bool | None
    validate_utf8: bool | None
    strict_variant_paths: bool | None
    statistics: bool | None
    backend: Literal["auto", "gpu", "cpu"] | None
    device: int | None
    memory_limit: int | None
    max_requests: int | None


def _encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character")
    return text.encode()


# What parts the numbers of the options that take several.
_SEPARATORS = {"row_groups": ",", "row_indices": ",", "rows": ":", "shard": "/"}


def _texts(name: str, value: object) -> list[str]:
    """Return the text of an option for each time that it is given."""
    if value is None:
        return []
    if name == "rows" and isinstance(value, range | slice):
        if value.step not in (None, 1):
            raise ValueError("rows has no step: give such rows as row_indices")
        start, stop = value.start or 0, sys.maxsize if value.stop is None else value.stop
        return [f"{start}:{max(start, stop) if stop >= 0 else stop}"]
    if isinstance(value, Mapping | bytes) or (
        name in ("rows", "shard") and not isinstance(value, tuple | list | str)
    ):
        raise TypeError(f"the option {name} cannot be a {type(value).__name__}")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [str(value).lower() if isinstance(value, bool) else str(value)]
    texts = list(map(str, value))
    return [_SEPARATORS[name].join(texts)] if name in _SEPARATORS else texts


def _get(stream: Owned, callback: str, kind: type[ctypes.Structure]) -> Owned:
    out = Owned(kind)
    if code := getattr(stream.struct, callback)(stream.address, out.address):
        raise OSError(code, stream.struct.get_last_error(stream.address).decode())
    return out


class Scan:
    """A read of files, folders, globs and URLs, which starts again each time that it is used.

    A list of paths, even of one, has a column for each key=value folder that its files lie in.
    A failure is an OSError with one of the codes of pqgpu.h. A Scan can be pickled.
    """

    __doc__ = f"{__doc__}\n    {Options.__doc__}"

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        columns: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        if isinstance(columns, str):
            raise TypeError("columns is a list of names")
        self._path, paths = None, []
        if isinstance(path, str | os.PathLike):
            self._path = _encode(os.fspath(path))
        elif not (paths := [os.fspath(each) for each in path]):
            raise ValueError("a scan needs at least one path")
        self._columns = None if columns is None else [_encode(name) for name in columns]
        self._batch_size = options.get("batch_size")
        self._monitor: Monitor | None = None
        self._options: list[bytes] = []  # names and values by turns
        for name, value in [*options.items(), ("path", paths)]:
            for text in _texts(name, value):
                self._options += [_encode(name), _encode(text)]

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_monitor": None}

    def _open(self, kind: type[Stream | DeviceStream], options: list[bytes] | None = None) -> Owned:
        names, stream = self._columns, Owned(kind)
        if options is None:
            self._monitor = monitor = Monitor()
            options = [*self._options, b"monitor", b"%d" % monitor.number]
        columns = (None, 0) if names is None else (strings(names), len(names))
        arguments = (self._path, *columns, strings(options), len(options) // 2)
        call("pqgpu_scan_host" if kind is Stream else "pqgpu_scan", *arguments, stream.address)
        return stream

    def __iter__(self) -> Iterator[Batch]:
        """Gives batches in GPU memory, or on the CPU backend in host memory."""
        stream = self._open(DeviceStream)
        fields = Fields(_get(stream, "get_schema", Schema))
        while (array := _get(stream, "get_next", DeviceArray)).struct.release:
            batch = [Batch(fields, array)]
            del array  # The caller decides how long a batch lives.
            yield batch.pop()

    @functools.cached_property
    def num_rows(self) -> int:
        """The rows that it gives. They are counted once, by the footers and a filter's columns."""
        options, rows = self._options, ctypes.c_int64()
        call("pqgpu_count", self._path, strings(options), len(options) // 2, ctypes.byref(rows))
        return rows.value

    def __len__(self) -> int:
        """The batches that it gives."""
        if not self._batch_size:
            raise TypeError("without a batch_size, a scan has no number of batches: see num_rows")
        return -(-self.num_rows // int(self._batch_size))

    def __bool__(self) -> bool:
        return True

    @property
    def schema(self) -> Any:
        """The pyarrow.Schema of its batches."""
        return importlib.import_module("pyarrow").schema(self)

    @property
    def stats(self) -> dict[str, Any]:
        """What its latest read has done so far, and waited for. Any thread may ask, at any time.

        Among them are rows, rows_expected, requests, retries, cache_hits, memory_held, and the
        seconds waited_for_store, waited_for_device and waited_for_caller.
        """
        return (self._monitor or Monitor()).stats()

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        """Keeps NumPy and pandas from taking the batches for rows."""
        raise TypeError("a scan is not an array: for a frame, use pyarrow.table(scan).to_pandas()")

    def __arrow_c_schema__(self) -> object:
        # Those two would have the filter test all rows first.
        pairs = zip(self._options[::2], self._options[1::2], strict=True)
        options = [
            x for pair in pairs if pair[0] not in (b"shuffle_window", b"drop_last") for x in pair
        ]
        return _get(self._open(Stream, options), "get_schema", Schema).capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Gives the batches in host memory, whichever backend decodes them."""
        return self._open(Stream).capsule

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **kwargs: object
    ) -> object:
        refuse_unknown(kwargs)
        return self._open(DeviceStream).capsule
