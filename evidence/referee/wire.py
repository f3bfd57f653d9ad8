"""Arguments on their way to a worker, and outputs on their way back.

Arguments come from the referee, so they are pickled. Outputs cannot be trusted, so they are CBOR
beside raw bytes, from which only numbers, text, arrays and containers of them can come.
"""

import io
import math
import operator
import pickle
import struct
import sys
from collections.abc import Iterator
from typing import Any

import cbor2
import numpy as np

REGION = 1 << 34  # bytes of shared memory for arguments, and as many for outputs; mostly untouched
ANSWER = struct.Struct("?QQd")  # it succeeded; the bytes of arrays and of CBOR; the calls' CPU time
_TUPLE, _ARRAY = 40001, 40002  # tags
_LOOKED_AT = 8  # items
_KINDS = "biufcmMSU"  # of numpy's types, those that hold no object


class NotPlainError(Exception):
    """An output holds something other than data."""


class OnGpuError(Exception):
    """A tensor is not in the CPU's memory."""


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def pack(arguments: tuple[Any, ...]) -> bytes:
    """Packs may be joined. Each array's bytes stand apart, so that reading it copies nothing."""
    buffers: list[pickle.PickleBuffer] = []
    _Pickler(file := io.BytesIO(), 5, buffer_callback=buffers.append).dump(arguments)
    parts = [file.getbuffer(), *(buffer.raw() for buffer in buffers)]
    head = struct.pack(f"{1 + len(parts)}Q", len(parts), *map(len, parts))
    pieces: list[bytes | memoryview] = [head, *parts]
    return b"".join(x for part in pieces for x in (part, bytes(_padded(len(part)) - len(part))))


def unpack(memory: memoryview, count: int) -> Iterator[tuple[Any, ...]]:
    at = 0
    for _ in range(count):
        (number,) = struct.unpack_from("Q", memory, at)
        sizes, parts = struct.unpack_from(f"{number}Q", memory, at + 8), []
        at += _padded(8 + 8 * number)
        for size in sizes:
            parts.append(memory[at : at + size])
            at += _padded(size)
        yield pickle.loads(parts[0], buffers=parts[1:])


def copy_of(packed: bytes) -> tuple[Any, ...]:
    return next(unpack(memoryview(bytearray(packed)), 1))


class Writer:
    """In a worker. Whatever an output has put off is done here, while the clock still runs."""

    def __init__(self, memory: memoryview) -> None:
        self._memory, self._end, self._items = memory, 0, list[bytes]()

    def add(self, output: object) -> None:
        self._items.append(cbor2.dumps(_marked(output), default=self._array))

    def close(self) -> tuple[int, int]:
        """The bytes of the arrays, and of the CBOR that follows them."""
        data = cbor2.dumps(self._items)
        self._memory[self._end : self._end + len(data)] = data
        return self._end, len(data)

    def _array(self, encoder: cbor2.CBOREncoder, value: Any) -> None:
        if is_tensor(value):
            array, form = _bits_of(value)
        else:
            array = np.asarray(value) if hasattr(value, "__array__") else np.empty(0, object)
            form = "scalar" if isinstance(value, np.generic) else "array"
        if array.dtype.kind not in _KINDS:
            raise NotPlainError(type(value).__name__)
        order: Any = "F" if array.flags.f_contiguous else "C"
        np.ndarray(array.shape, array.dtype, self._memory, self._end, order=order)[...] = array
        fields = [form, array.dtype.str, list(array.shape), order, self._end]
        encoder.encode(cbor2.CBORTag(_ARRAY, fields))
        self._end += _padded(array.nbytes)


def read(data: bytearray, arrays: int) -> list[Any]:
    """The outputs that a `Writer` added. Forged data may raise any exception."""

    def array(fields: Any, _: bool) -> Any:
        form, code, shape, order, at = fields
        if (dtype := np.dtype(str(code))).kind not in _KINDS or not dtype.itemsize:
            raise ValueError(code)
        found = np.frombuffer(data, dtype, math.prod(shape), at).reshape(shape, order=order)
        if form in ("array", "scalar"):
            return found if form == "array" else found[()]
        return _tensor(found, form)

    decoders: Any = {_ARRAY: array, _TUPLE: lambda items, _: tuple(items)}
    items = cbor2.loads(data[arrays:])
    return [cbor2.loads(item, semantic_decoders=decoders, max_depth=200) for item in items]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (_tensor, _bits_of(value)) if is_tensor(value) else NotImplemented


def _marked(value: Any) -> Any:
    """With a tag on each tuple, which would arrive as a list. A long list is told by its start."""
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    items = [*map(_marked, value[:_LOOKED_AT])]
    if any(map(operator.is_not, items, value)):
        items += map(_marked, value[_LOOKED_AT:])
    else:
        items = value if isinstance(value, list) else list(value)
    return cbor2.CBORTag(_TUPLE, items) if isinstance(value, tuple) else items


def _bits_of(tensor: Any) -> tuple[Any, str]:
    """As an array, with the name of its type, since numpy has no bfloat16."""
    if tensor.device.type != "cpu":
        raise OnGpuError(f"a tensor is on {tensor.device.type}")
    torch, form = sys.modules["torch"], str(tensor.dtype).removeprefix("torch.")
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.view(torch.int16)
    return tensor.numpy(force=True), form


def _tensor(array: Any, form: str) -> Any:
    import torch

    tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
    return tensor.view(torch.bfloat16) if form == "bfloat16" else tensor


def _padded(size: int) -> int:
    return -(-size // 64) * 64
