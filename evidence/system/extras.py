"""Libraries that only some features need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evidence_verify.format.errors import InputError


@contextmanager
def _needing(library: str, extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(f"this needs {library}: install evidence with its {extra} extra") from None


def distributed() -> Any:
    with _needing("distributed", "dask"):
        import distributed
    return distributed


def fsspec() -> Any:
    with _needing("fsspec", "fsspec"):
        import fsspec
    return fsspec


def ml_dtypes() -> Any:
    with _needing("ml_dtypes", "ml-dtypes"):
        import ml_dtypes
    return ml_dtypes


def torch() -> Any:
    with _needing("torch", "torch"):
        import torch
    return torch
