"""The CPU profile that a Go program writes, as a slice. Its format is pprof's profile.proto.

`go tool pprof` would have to be built first, which takes longer than most comparisons do.
"""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

_Message = defaultdict[int, list[Any]]  # the values of each field
_SAMPLES, _LOCATIONS, _FUNCTIONS, _STRINGS, _PERIOD = 2, 4, 5, 6, 12


def slice_of(data: bytes, calls: int) -> dict[str, Any]:
    profile = _message(gzip.decompress(data))
    strings = [text.decode(errors="replace") for text in profile[_STRINGS]]
    functions = {_first(one, 1): one for one in map(_message, profile[_FUNCTIONS])}
    numbers: dict[int, int] = {}  # of the frames, by their functions' ids
    frames, locations = list[list[Any]](), defaultdict[int, list[int]](list)
    for location in map(_message, profile[_LOCATIONS]):
        for line in map(_message, location[4]):  # several, where calls were inlined
            if (number := numbers.setdefault(_first(line, 1), len(frames))) == len(frames):
                name, file = (strings[_first(functions[_first(line, 1)], k)] for k in (2, 4))
                frames.append([file, _first(line, 2), name, 0, 0.0])
            locations[_first(location, 1)].append(number)
    edges = Counter[tuple[int, int]]()
    for sample in map(_message, profile[_SAMPLES]):
        nanoseconds = _numbers(sample[2])[-1]
        if stack := [frame for one in _numbers(sample[1]) for frame in locations[one]]:
            frames[stack[0]][-1] += nanoseconds / 1e9
            edges.update(dict.fromkeys(pairwise(reversed(stack)), nanoseconds))
    return {
        "calls": calls,
        "waited": 0.0,
        "tick": _first(profile, _PERIOD) / 1e9,
        "frames": frames,
        "edges": [[*pair, 0, nanoseconds / 1e9] for pair, nanoseconds in edges.items()],
    }


def _first(message: _Message, field: int) -> int:
    return int(message[field][0]) if message[field] else 0


def _numbers(values: list[Any]) -> list[int]:
    """Of a repeated field, which may be packed."""
    return [x for one in values for x in (_varints(iter(one)) if type(one) is bytes else [one])]


def _message(data: bytes) -> _Message:
    """A profile has only integers and strings of bytes."""
    fields, stream = _Message(list), iter(data)
    for key, value in zip(numbers := _varints(stream), numbers, strict=True):
        is_length = key & 7 == 2
        fields[key >> 3].append(bytes(next(stream) for _ in range(value)) if is_length else value)
    return fields


def _varints(stream: Iterator[int]) -> Iterator[int]:
    value = shift = 0
    for byte in stream:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0
