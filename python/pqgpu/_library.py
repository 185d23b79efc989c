"""libpqgpu, and the structs of its header."""

import ctypes
import functools
import os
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
    for of_column in (library.pqgpu_dlpack, library.pqgpu_string_data_size):
        of_column.argtypes = (c_void_p, c_void_p, c_char_p, c_size_t)
    return library


def call(function: str, *arguments: object) -> None:
    """Call one of the header's functions, which end with a buffer for their error."""
    error = ctypes.create_string_buffer(4096)
    if code := getattr(_library(), function)(*arguments, error, len(error)):
        raise OSError(code, error.value.decode())


def refuse_unknown(arguments: dict[str, object]) -> None:
    """Arrow's device protocols let a producer ignore only those that are None."""
    if unknown := [name for name, value in arguments.items() if value is not None]:
        raise NotImplementedError(f"unsupported arguments: {unknown}")
