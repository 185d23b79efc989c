"""A batch's columns, their buffers and their tensors."""

from __future__ import annotations

import ctypes
import errno
import importlib
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from pqgpu import _capsule
from pqgpu._library import CPU, Array, Owned, Schema, call, strings

if TYPE_CHECKING:
    from pqgpu._batch import Batch

CUDA = 2  # the device type, in Arrow and in DLPack
Length = int | Literal["longest"]


class TensorOptions:
    """The options of pqgpu_tensor, which serve for any number of tensors. None leaves one out."""

    def __init__(self, **options: object) -> None:
        given = [pair for pair in options.items() if pair[1] is not None]
        self._texts = strings([str(x).lower().encode() for pair in given for x in pair])
        self._count = len(given)

    def capsule(self, columns: object, count: int, *, versioned: bool = False) -> object:
        """Make DLPack's capsule of some columns, given the address of the pointers to them."""
        tensor = ctypes.c_void_p()
        try:
            call("pqgpu_tensor", columns, count, self._texts, self._count, ctypes.byref(tensor))
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOSYS):
                raise BufferError(f"{error.strerror}{_hint(str(error.strerror))}") from None
            raise
        return _capsule.tensor(tensor.value or 0, versioned)


class Tensor:
    """Numbers for the from_dlpack of PyTorch, CuPy, JAX or NumPy, which is when they are made.

    Columns that already are the tensor are shared, and must not be written.
    """

    def __init__(self, first: Column, addresses: Sequence[int] = (), **options: object) -> None:
        self._first, self._options = first, options  # The first keeps all of its batch.
        self._addresses = addresses or [ctypes.addressof(first._array)]

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._first._batch._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,  # There is no need to wait: arrays are complete.
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device: str | int | None = None
        if dl_device not in (None, self.__dlpack_device__()):
            if dl_device is None or dl_device[0] not in (CPU, CUDA):
                raise BufferError(f"a tensor cannot go to the device {dl_device}")
            device = "cpu" if dl_device[0] == CPU else dl_device[1]
        columns = (ctypes.c_void_p * len(self._addresses))(*self._addresses)
        return TensorOptions(**self._options, copy=copy, device=device).capsule(
            columns, len(columns), versioned=max_version is not None and max_version >= (1, 0)
        )


def _hint(message: str) -> str:
    """Name the call that does what the library's message advises."""
    if "unequal lengths" in message:
        return " (see Column.padded)"
    return " (see the argument fill of Column.tensor)" if "to fill in" in message else ""


def _type_name(dtype: object) -> str | None:
    """Take "float32", or that type of NumPy or PyTorch."""
    name = getattr(dtype, "__name__", str(dtype))
    return None if dtype is None else name.removeprefix("torch.")


def _number(fill: float | None) -> float | None:
    return int(fill) if isinstance(fill, bool) else fill


class OnHost:
    """An array or a batch as Arrow's capsules, in host memory."""

    def __init__(self, source: ctypes.Structure) -> None:
        self._schema, self._array = Owned(Schema), Owned(Array)
        call("pqgpu_to_host", ctypes.byref(source), self._array.address, self._schema.address)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema.capsule, self._array.capsule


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
        batch._columns += 1

    def __del__(self) -> None:
        self._batch._columns -= 1

    @property
    def name(self) -> str:
        return str(self._schema.name.decode())

    @property
    def format(self) -> str:
        """The type, as Arrow's C data interface writes it."""
        return str(self._schema.format.decode())

    @property
    def length(self) -> int:
        return int(self._array.length)

    @property
    def null_count(self) -> int:
        return int(self._array.null_count)

    def __getitem__(self, name: str) -> Column:
        for child in self.children:
            if child.name == name:
                return child
        raise KeyError(name)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        raise TypeError("use numpy.from_dlpack(column), or numpy.asarray of one of its buffers")

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._batch._device

    def __dlpack__(self, **arguments: Any) -> object:
        """Is that of tensor() with no arguments."""
        return Tensor(self).__dlpack__(**arguments)

    def tensor(
        self, *, fill: float | None = None, length: Length | None = None, dtype: object = None
    ) -> Tensor:
        """Numbers, Booleans or times, or lists of them, with a dimension for each level of lists.

        fill takes the place of nulls. The outermost lists are padded with it, or with 0, or cut
        to length. Times are integers and decimals float64, unless dtype names another type.
        """
        return Tensor(self, fill=_number(fill), length=length, type=_type_name(dtype))

    def mask(self, length: Length | None = None) -> Tensor:
        """Booleans in the shape of tensor(length=length), which are false for nulls and padding."""
        return Tensor(self, mask=True, length=length)

    def padded(
        self, length: Length = "longest", *, fill: float = 0, dtype: object = None
    ) -> tuple[Tensor, Tensor]:
        """Lists, such as token ids, padded or cut to one length, and their mask."""
        return self.tensor(fill=fill, length=length, dtype=dtype), self.mask(length)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return OnHost(self._array).__arrow_c_array__()

    def to_pyarrow(self) -> Any:
        """The column as a pyarrow.Array, which is a copy if it is in GPU memory."""
        return importlib.import_module("pyarrow").array(OnHost(self._array))

    def __len__(self) -> int:
        return self.length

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
        """Numbers, times as integers, or a bitmap of Booleans. A null's value is arbitrary.

        Those of lists are their elements, end to end.
        """
        if self.format[:2] in ("+l", "+L", "+w"):
            return self.children[0].values
        if self.format == "b":
            return Buffer(self, 1, "u1", (self.length + 7) // 8)
        item = self._look_up(_VALUES, "values that NumPy can type")
        return Buffer(self, 1, item, self.length, Tensor(self))

    @property
    def offsets(self) -> Buffer:
        """Where each string or list starts, and where the last one ends."""
        item = self._look_up(_OFFSETS, "offsets")
        return Buffer(self, 1, item, self.length + 1, Tensor(self, offsets=True))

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
    """Memory for cupy.asarray or torch.as_tensor, or on the CPU for numpy.asarray, to read.

    from_dlpack takes offsets too, and numbers without nulls.
    """

    def __init__(
        self, column: Column, index: int, item: str, length: int, tensor: Tensor | None = None
    ) -> None:
        self._column, self._on_gpu = column, column._batch.on_gpu
        if tensor is not None:
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__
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
