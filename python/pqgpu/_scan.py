"""A read."""

import ctypes
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from pqgpu._batch import Batch
from pqgpu._library import DeviceArray, DeviceStream, Owned, Schema, Stream, call, refuse_unknown

StrPath = str | os.PathLike[str]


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
    """A read of files, folders and globs, which starts again each time that it is used.

    The options are those of pqgpu.h, such as where="id > 5", batch_size=1024, shuffle_seed=epoch,
    shard=(rank, world_size) and offset=rows. Several values go in a sequence, rows may be a
    range, and None leaves an option out. A failure is an OSError with one of that header's codes.

    A list of paths, even of one, has a column for each key=value folder that its files lie in.
    A Scan can be pickled.
    """

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        columns: Sequence[str] | None = None,
        **options: str | int | slice | Iterable[int] | Iterable[str] | None,
    ) -> None:
        if isinstance(columns, str):
            raise TypeError("columns is a list of names")
        self._path, paths = None, []
        if isinstance(path, str | os.PathLike):
            self._path = _encode(os.fspath(path))
        elif not (paths := [os.fspath(each) for each in path]):
            raise ValueError("a scan needs at least one path")
        self._columns = None if columns is None else [_encode(name) for name in columns]
        self._options: list[bytes] = []  # Each pair is a struct pqgpu_option.
        for name, value in [*options.items(), ("path", paths)]:
            for text in _texts(name, value):
                self._options += [_encode(name), _encode(text)]

    def _open(self, kind: type[Stream | DeviceStream]) -> Owned:
        names, stream = self._columns, Owned(kind)
        columns = None if names is None else (ctypes.c_char_p * len(names))(*names)
        options = (ctypes.c_char_p * len(self._options))(*self._options)
        arguments = (self._path, columns, len(names or ()), options, len(options) // 2)
        call("pqgpu_scan_host" if kind is Stream else "pqgpu_scan", *arguments, stream.address)
        return stream

    def __iter__(self) -> Iterator[Batch]:
        """Gives batches in GPU memory, or on the CPU backend in host memory."""
        stream = self._open(DeviceStream)
        while (array := _get(stream, "get_next", DeviceArray)).struct.release:
            batch = [Batch(_get(stream, "get_schema", Schema), array)]
            del array  # The caller decides how long a batch lives.
            yield batch.pop()

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        """Keeps NumPy and pandas from taking the batches for rows."""
        raise TypeError("a scan is not an array: for a frame, use pyarrow.table(scan).to_pandas()")

    def __arrow_c_schema__(self) -> object:
        return _get(self._open(Stream), "get_schema", Schema).capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Gives the batches in host memory, whichever backend decodes them."""
        return self._open(Stream).capsule

    def __arrow_c_device_stream__(
        self, requested_schema: object = None, **kwargs: object
    ) -> object:
        refuse_unknown(kwargs)
        return self._open(DeviceStream).capsule
