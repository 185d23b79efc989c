"""A batch, its columns and their buffers."""

from __future__ import annotations

import ctypes
import errno
import operator
import weakref
from collections.abc import Iterator

from pqgpu import _capsule
from pqgpu._library import CPU, Array, Owned, call, refuse_unknown


class Batch:
    """Columns of one length. Its memory stays while any of its columns or buffers is in use."""

    def __init__(self, schema: Owned, array: Owned) -> None:
        self._structs: tuple[Owned, Owned] | None = (schema, array)
        self._columns: weakref.WeakSet[Column] = weakref.WeakSet()
        self.num_rows: int = array.struct.length
        fields = schema.struct.children[: schema.struct.n_children]
        self.column_names: list[str] = [field[0].name.decode() for field in fields]
        self.on_gpu: bool = array.struct.device_type != CPU
        self._device: tuple[int, int] = (array.struct.device_type, max(array.struct.device_id, 0))

    def _held(self) -> tuple[Owned, Owned]:
        if self._structs is None:
            raise ValueError("the batch has been moved to an Arrow consumer")
        return self._structs

    def __getitem__(self, name: str) -> Column:
        schema, array = self._held()
        return Column(self, schema.struct, array.struct)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.column_names)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        """Keeps NumPy and pandas from taking the names of the columns for the data."""
        raise TypeError(
            "a batch is not an array: take a column, or use pyarrow.record_batch(batch)"
        )

    def _move(self) -> tuple[Owned, Owned]:
        if self._columns:
            raise BufferError("the batch cannot be moved while its columns or buffers are in use")
        structs, self._structs = self._held(), None
        return structs

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: object
    ) -> tuple[object, object]:
        """Moves the batch to the consumer, after which it has no columns."""
        refuse_unknown(kwargs)
        schema, array = self._move()
        return schema.capsule, array.capsule

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Moves a batch that is in host memory."""
        if self.on_gpu:
            raise BufferError("the batch is in GPU memory: give the consumer its Scan instead")
        (schema, on_device), array = self._move(), Owned(Array)
        ctypes.memmove(array.address, on_device.address, ctypes.sizeof(Array))
        ctypes.memset(on_device.address, 0, ctypes.sizeof(Array))
        return schema.capsule, array.capsule


# NumPy's types for the first characters of Arrow's formats.
_VALUES = {
    **dict(zip("cCsSiIlL", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], strict=True)),
    **{"e": "f2", "f": "f4", "g": "f8"},
    **dict.fromkeys(["tdD", "tts", "ttm"], "i4"),
    **dict.fromkeys(["tdm", "ttu", "ttn", "tss", "tsm", "tsu", "tsn"], "i8"),
    **dict.fromkeys(["tDs", "tDm", "tDu", "tDn"], "i8"),
}
_OFFSETS = {"u": "i4", "z": "i4", "+l": "i4", "+m": "i4", "U": "i8", "Z": "i8", "+L": "i8"}


class Column:
    """An Arrow array. A bitmap is given as bytes, of which the lowest bit comes first."""

    def __init__(self, batch: Batch, schema: ctypes.Structure, array: ctypes.Structure) -> None:
        self._batch, self._schema, self._array = batch, schema, array
        batch._columns.add(self)
        self.name: str = schema.name.decode()
        self.format: str = schema.format.decode()
        self.length: int = array.length
        self.null_count: int = array.null_count

    def __getitem__(self, name: str) -> Column:
        for child in self.children:
            if child.name == name:
                return child
        raise KeyError(name)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        raise TypeError("use numpy.from_dlpack(column), or numpy.asarray of one of its buffers")

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._batch._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,  # There is no need to wait: arrays are complete.
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Shares numbers, or lists of them of one length, as a tensor that must not be written."""
        if copy or dl_device not in (None, self._batch._device):
            raise BufferError("a column is shared only where it lies: copy the tensor instead")
        tensor = ctypes.c_void_p()
        try:
            call("pqgpu_dlpack", ctypes.byref(self._array), ctypes.byref(tensor))
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOSYS):
                raise BufferError(f"column {self.name!r}: {error.strerror}") from None
            raise
        return _capsule.tensor(tensor.value or 0, max_version is not None and max_version >= (1, 0))

    @property
    def children(self) -> list[Column]:
        """The fields of a struct, or the elements of a list or a map."""
        schemas, arrays = self._schema.children, self._array.children
        count = self._array.n_children
        return [Column(self._batch, schemas[i][0], arrays[i][0]) for i in range(count)]

    @property
    def dictionary(self) -> Column | None:
        """What the values are indices of, in a dictionary array."""
        if not self._array.dictionary:
            return None
        return Column(self._batch, self._schema.dictionary[0], self._array.dictionary[0])

    @property
    def validity(self) -> Buffer | None:
        """The bitmap of the elements that are not null, if the column has one."""
        if self._array.n_buffers == 0 or not self._array.buffers[0]:
            return None
        return Buffer(self, 0, "u1", (self.length + 7) // 8)

    @property
    def values(self) -> Buffer:
        """Numbers, times as integers, or a bitmap of Booleans. A null's value is arbitrary."""
        if self.format == "b":
            return Buffer(self, 1, "u1", (self.length + 7) // 8)
        item = self._look_up(_VALUES, "values that NumPy can type")
        return Buffer(self, 1, item, self.length)

    @property
    def offsets(self) -> Buffer:
        """Where each string or list starts, and where the last one ends."""
        return Buffer(self, 1, self._look_up(_OFFSETS, "offsets"), self.length + 1)

    def data(self, size: int | None = None) -> Buffer:
        """The bytes of strings or binaries, or the first `size` of them."""
        item, whole = self._look_up(dict.fromkeys("uUzZ", "u1"), "strings"), ctypes.c_int64()
        call("pqgpu_string_data_size", ctypes.byref(self._array), ctypes.byref(whole))
        size = whole.value if size is None else operator.index(size)
        if not 0 <= size <= whole.value:
            raise ValueError(f"column {self.name!r} has {whole.value} bytes, and not {size}")
        return Buffer(self, 2, item, size)

    def _look_up(self, types: dict[str, str], what: str) -> str:
        if self.format[:3] not in types:
            raise TypeError(f"column {self.name!r}, of format {self.format!r}, has no {what}")
        return types[self.format[:3]]


class Buffer:
    """Memory for cupy.asarray or torch.as_tensor, or on the CPU for numpy.asarray, to read."""

    def __init__(self, column: Column, index: int, item: str, length: int) -> None:
        self._column, self._on_gpu = column, column._batch.on_gpu
        self._layout = {"version": 3, "shape": (length,), "typestr": "<" + item}
        self.address: int = column._array.buffers[index]

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if not self._on_gpu:
            raise AttributeError("the buffer is in host memory")
        address = 0 if self._layout["shape"] == (0,) else self.address
        return {**self._layout, "data": (address, False)}  # PyTorch refuses read-only memory.

    @property
    def __array_interface__(self) -> dict[str, object]:
        if self._on_gpu:
            raise TypeError("the buffer is in GPU memory")  # NumPy would wrap it as an object.
        return {**self._layout, "data": (self.address, True)}
