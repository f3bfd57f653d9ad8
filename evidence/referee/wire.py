"""Arguments on their way to a worker, and outputs on their way back.

Arguments come from the referee, so they are pickled. Outputs cannot be trusted, so they are CBOR
and the addresses of raw bytes, from which only numbers, text, arrays and containers of them can
come. The referee reads those from the stopped worker, so there is no copy for a candidate to skip.
"""

import io
import math
import pickle
import struct
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import cbor2
import numpy as np

REGION = 1 << 34  # bytes of shared memory for arguments; mostly untouched
ANSWER = struct.Struct("?QQd")  # it succeeded; where its CBOR is, and how long; the calls' CPU time
_TUPLE, _ARRAY = 40001, 40002  # tags
_REFERENCES = (25, 28, 29, 256)  # tags with which a few bytes could stand for endless data
_NUMBERS_AND_TEXT = {bool, int, float, str}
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


def contents(arguments: tuple[Any, ...]) -> bytes:
    """To tell whether a call has changed them. Other objects may fill caches, so are left out."""
    pickler = _Contents(file := io.BytesIO(), 5)
    pickler.fast = True  # by value, and not by identity
    try:
        pickler.dump(arguments)
    except (ValueError, RecursionError):  # they hold themselves
        return b""
    return file.getvalue()


class Writer:
    """In a worker. Whatever an output has put off is done here, while the clock still runs."""

    def __init__(self) -> None:
        self._items, self._held = list[bytes](), list[Any]()

    def add(self, output: object, *, is_last: bool = True) -> None:
        """Any but the last is copied, since the next call may use its memory again."""
        self._is_last = is_last
        self._items.append(cbor2.dumps(_marked(output), default=self._array))

    def close(self) -> tuple[int, int]:
        """The address and size of the CBOR. It and the arrays last as long as this object."""
        self._data = np.frombuffer(cbor2.dumps(self._items), np.uint8)
        return self._data.__array_interface__["data"][0], self._data.size

    def _array(self, encoder: cbor2.CBOREncoder, value: Any) -> None:
        if is_tensor(value):
            array, form = _bits_of(value)
        else:
            array = np.asarray(value) if hasattr(value, "__array__") else np.empty(0, object)
            form = "scalar" if isinstance(value, np.generic) else "array"
        # Of numpy's masked arrays and pandas' tables, the array is only a part.
        if array.dtype.kind not in _KINDS or hasattr(value, "mask"):
            raise NotPlainError(type(value).__name__)
        order: Any = "F" if array.flags.f_contiguous else "C"
        array = np.asarray(array, order=order) if self._is_last else array.copy(order)
        self._held.append(array)
        address = array.__array_interface__["data"][0]
        fields = [form, array.dtype.str, list(array.shape), order, address]
        encoder.encode(cbor2.CBORTag(_ARRAY, fields))


def read(fetch: Callable[[int, int], bytearray], address: int, size: int) -> list[Any]:
    """The outputs that a `Writer` added. Forged data may raise any exception."""

    def array(fields: Any, _: bool) -> Any:
        form, code, shape, order, at = fields
        if (dtype := np.dtype(str(code))).kind not in _KINDS or not dtype.itemsize:
            raise ValueError(code)
        data = fetch(at, math.prod(map(int, shape)) * dtype.itemsize)
        found = np.frombuffer(data, dtype).reshape(shape, order=order)
        if form in ("array", "scalar"):
            return found if form == "array" else found[()]
        return _tensor(found, form)

    def refuse(*_: object) -> None:
        raise ValueError

    decoders: Any = dict.fromkeys(_REFERENCES, refuse)
    items = cbor2.loads(fetch(address, size), semantic_decoders=decoders)
    decoders |= {_ARRAY: array, _TUPLE: lambda items, _: tuple(items)}
    return [cbor2.loads(item, semantic_decoders=decoders, max_depth=200) for item in items]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (_tensor, _bits_of(value)) if is_tensor(value) else NotImplemented


class _Contents(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if value is list:
            return NotImplemented
        value = _bits_of(value)[0] if is_tensor(value) else value
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in _KINDS:
            return list, ((value.shape, value.tobytes()),)
        if isinstance(value, dict):
            return list, ([*value.items()],)
        return list, ([*value] if isinstance(value, list | tuple | deque) else [],)


def _marked(value: Any) -> Any:
    """With a tag on each tuple, which would arrive as a list."""
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    items = value if {*map(type, value)} <= _NUMBERS_AND_TEXT else [*map(_marked, value)]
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
