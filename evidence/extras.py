"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from evidence_verify.errors import InputError

_EXTRAS = {"distributed": "dask", "ml_dtypes": "ml-dtypes"}


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        extra = _EXTRAS.get(name, name)
        raise InputError(f"this needs {name}: install evidence with its {extra} extra") from None
