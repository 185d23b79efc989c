"""A read."""

import ctypes
import os
from collections.abc import Iterator, Sequence

from pqgpu._batch import Batch
from pqgpu._library import DeviceArray, DeviceStream, Owned, Schema, Stream, call, refuse_unknown

StrPath = str | os.PathLike[str]


def _encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character")
    return text.encode()


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return "/".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _get(stream: Owned, callback: str, kind: type[ctypes.Structure]) -> Owned:
    out = Owned(kind)
    if code := getattr(stream.struct, callback)(stream.address, out.address):
        raise OSError(code, stream.struct.get_last_error(stream.address).decode())
    return out


class Scan:
    """A read of files, folders and globs, which starts again each time that it is used.

    The options are those of pqgpu.h, such as where="id > 5", batch_size=1024, shuffle=seed,
    shard=(rank, world_size) and offset=rows. One that is repeated takes a list, and None leaves one
    out. A failure is an OSError with one of that header's codes. A Scan can be pickled.
    """

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        columns: Sequence[str] | None = None,
        **options: str | int | tuple[int, int] | list[str] | None,
    ) -> None:
        if isinstance(columns, str):
            raise TypeError("columns is a list of names")
        paths = list(map(os.fspath, [path] if isinstance(path, str | os.PathLike) else path))
        if not paths:
            raise ValueError("a scan needs at least one path")
        self._path = _encode(paths[0])
        self._columns = None if columns is None else [_encode(name) for name in columns]
        self._options: list[bytes] = []  # Each pair is a struct pqgpu_option.
        for name, values in (options | {"path": paths[1:]}).items():
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    self._options += [_encode(name), _encode(_text(value))]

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
