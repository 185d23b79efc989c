"""A batch."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pqgpu._column import Column, OnHost, Tensor, TensorOptions, _number, _type_name
from pqgpu._library import CPU, Array, Owned, Schema, call, refuse_unknown


class Fields:
    """The schema that a read's batches share."""

    def __init__(self, schema: Owned) -> None:
        self._owned = schema
        children = self._owned.struct.children[: self._owned.struct.n_children]
        self.schemas = [child[0] for child in children]
        self.names: list[str] = [schema.name.decode() for schema in self.schemas]
        self.places = {name: i for i, name in reversed(list(enumerate(self.names)))}


class Batch(Mapping[str, Column]):
    """Columns of one length, by their names. Its memory stays while any part of it is in use."""

    def __init__(self, fields: Fields, array: Owned) -> None:
        self._fields, struct = fields, array.struct
        self._array: Owned | None = array
        self._columns = 0  # that are in use
        self.num_rows: int = struct.length
        self.on_gpu: bool = struct.device_type != CPU
        self._device: tuple[int, int] = (struct.device_type, max(struct.device_id, 0))

    # A mapping would compare its values, and have no hash.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def column_names(self) -> list[str]:
        return list(self._fields.names)

    def _held(self) -> Owned:
        if self._array is None:
            raise ValueError("the batch has been moved to an Arrow consumer")
        return self._array

    def __getitem__(self, name: str) -> Column:
        arrays, place = self._held().struct.children, self._fields.places[name]
        return Column(self, self._fields.schemas[place], arrays[place][0])

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields.names)

    def __len__(self) -> int:
        """The number of columns."""
        return len(self._fields.names)

    def matrix(
        self, names: Iterable[str] | None = None, *, fill: float | None = None, dtype: object = None
    ) -> Tensor:
        """Some columns, or all, side by side, with a place in each row for each of their numbers.

        fill takes the place of nulls. By default the type is one that holds all of the columns'.
        """
        if isinstance(names, str):
            raise TypeError("names is a list of them")
        fields, arrays = self._fields, self._held().struct.children
        places = [fields.places[name] for name in (fields.names if names is None else names)]
        all_addresses = ctypes.cast(arrays, ctypes.POINTER(ctypes.c_void_p))[: len(self)]
        addresses = [all_addresses[place] for place in places]
        if not addresses:
            raise ValueError("a matrix needs a column")
        options = {"matrix": True, "fill": _number(fill), "type": _type_name(dtype)}
        return Tensor(self[fields.names[places[0]]], addresses, **options)

    def _capsule(self, name: str, options: TensorOptions) -> object:
        """Make DLPack's capsule of a column, without the cost of a Column and a Tensor."""
        column = self._held().struct.children[self._fields.places[name]]
        return options.capsule(ctypes.byref(column), 1)

    def to_pyarrow(self) -> Any:
        """The batch as a pyarrow.RecordBatch, which is a copy if it is in GPU memory."""
        return importlib.import_module("pyarrow").record_batch(OnHost(self._held().struct))

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        """Keeps NumPy and pandas from taking the names of the columns for the data."""
        raise TypeError("a batch is not an array: take a column, matrix() or to_pyarrow()")

    def _move(self) -> tuple[Owned, Owned]:
        if self._columns:
            raise BufferError("the batch cannot be moved while its columns or buffers are in use")
        array, schema = self._held(), Owned(Schema)
        call("pqgpu_array_schema", array.address, schema.address)
        self._array = None
        return schema, array

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **kwargs: object
    ) -> tuple[object, object]:
        """Moves the batch to the consumer, after which it has no columns."""
        refuse_unknown(kwargs)
        schema, array = self._move()
        return schema.capsule, array.capsule

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Moves a batch that is in host memory, and copies one that is not."""
        if self.on_gpu:
            return OnHost(self._held().struct).__arrow_c_array__()
        (schema, on_device), array = self._move(), Owned(Array)
        ctypes.memmove(array.address, on_device.address, ctypes.sizeof(Array))
        ctypes.memset(on_device.address, 0, ctypes.sizeof(Array))
        return schema.capsule, array.capsule
