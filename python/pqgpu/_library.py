"""libpqgpu, and the structs of its header."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from pqgpu import _capsule

CPU = 1  # the device type, in Arrow and in DLPack
_Release = ctypes.CFUNCTYPE(None, c_void_p)
_Get = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


_OWNER: list[Any] = [("release", _Release), ("private_data", c_void_p)]
Schema._fields_ = [
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(Schema))),
    ("dictionary", POINTER(Schema)),
    *_OWNER,
]
Array._fields_ = [
    *[(name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", POINTER(Array)),
    *_OWNER,
]


class DeviceArray(Array):
    _fields_ = (
        ("device_id", c_int64),
        ("device_type", c_int32),
        ("sync_event", c_void_p),  # There is no need to wait: arrays are complete.
        ("reserved", c_int64 * 3),
    )


class Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", _Get),
        ("get_next", _Get),
        ("get_last_error", ctypes.CFUNCTYPE(c_char_p, c_void_p)),
        *_OWNER,
    )


class DeviceStream(ctypes.Structure):
    _fields_ = (("device_type", c_int32), *Stream._fields_)


_CAPSULES: dict[type[ctypes.Structure], str] = {
    Schema: "arrow_schema",
    Array: "arrow_array",
    DeviceArray: "arrow_device_array",
    Stream: "arrow_array_stream",
    DeviceStream: "arrow_device_array_stream",
}


class Owned:
    """One of Arrow's structs, in a capsule that releases it unless a consumer has moved it."""

    def __init__(self, kind: type[ctypes.Structure]) -> None:
        self.capsule, self.address = _capsule.arrow(_CAPSULES[kind])
        self.struct = kind.from_address(self.address)


@functools.cache
def _library() -> ctypes.CDLL:
    """Load it only once it is needed, so that a process can fork until then."""
    library = ctypes.CDLL(os.environ.get("PQGPU_LIBRARY", Path(__file__).with_name("libpqgpu.so")))
    for scan in (library.pqgpu_scan, library.pqgpu_scan_host):
        scan.argtypes = (c_char_p, *(c_void_p, c_size_t) * 2, c_void_p, c_char_p, c_size_t)
    for name, arguments in {
        "count": (c_char_p, c_void_p, c_size_t, c_void_p),
        "tensor": (*(c_void_p, c_size_t) * 2, c_void_p),
        "to_host": (c_void_p,) * 3,
        "array_schema": (c_void_p,) * 2,
        "string_data_size": (c_void_p,) * 2,
        "monitor_stats": (c_int64, c_char_p, c_size_t),
    }.items():
        getattr(library, "pqgpu_" + name).argtypes = (*arguments, c_char_p, c_size_t)
    library.pqgpu_monitor_new.restype, library.pqgpu_monitor_free.argtypes = c_int64, (c_int64,)
    return library


def strings(texts: Sequence[bytes]) -> ctypes.Array[c_char_p]:
    """Return a C array. Each pair in it is also a struct pqgpu_option."""
    return (c_char_p * len(texts))(*texts)


class Monitor:
    """Follows one read."""

    def __init__(self) -> None:
        self.number: int = _library().pqgpu_monitor_new()
        weakref.finalize(self, _library().pqgpu_monitor_free, self.number)

    def stats(self) -> dict[str, Any]:
        text = ctypes.create_string_buffer(4096)
        call("pqgpu_monitor_stats", self.number, text, len(text))
        return dict(json.loads(text.value))


def call(function: str, *arguments: object) -> None:
    """Call one of the header's functions, which end with a buffer for their error."""
    error = ctypes.create_string_buffer(4096)
    if code := getattr(_library(), function)(*arguments, error, len(error)):
        raise OSError(code, error.value.decode())


def refuse_unknown(arguments: dict[str, object]) -> None:
    """Arrow's device protocols let a producer ignore only those that are None."""
    if unknown := [name for name, value in arguments.items() if value is not None]:
        raise NotImplementedError(f"unsupported arguments: {unknown}")
