"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from evidence_verify.format.errors import InputError

_EXTRAS = {
    "distributed": "dask",
    "fsspec": "fsspec",
    "ml_dtypes": "ml-dtypes",
    "sigstore": "sigstore",
    "torch": "torch",
}


def load(library: str) -> Any:
    try:
        return import_module(library)
    except ImportError:
        why = f"this needs {library}: install evidence with its {_EXTRAS[library]} extra"
        raise InputError(why) from None
