"""Where each value stands in a YAML, TOML or JSON text.

Edits are splices at those places, so every other byte of the user's file stays as it was.
"""

from importlib import import_module
from pathlib import Path

from evidence.citations.configs.syntax.document import Document
from evidence.system.limits import CONFIG_BYTES
from evidence.system.structured import Unsupported, too_deep
from evidence_verify.format.errors import InputError, UnreadableError
from evidence_verify.format.limits import MIB
from evidence_verify.format.store import storage_errors
from evidence_verify.format.text import refuse_git_leftovers, refuse_lfs_pointer

_SYNTAXES = {".yaml": "yaml", ".yml": "yaml", ".toml": "toml", ".json": "json"}


def load(file: Path) -> Document:
    if file.suffix.lower() not in _SYNTAXES:
        raise InputError(f"a config's name must end in one of {', '.join(_SYNTAXES)}", "bad-config")
    with storage_errors("read", file), file.open("rb") as stream:
        data = stream.read(CONFIG_BYTES + 1)
    if len(data) > CONFIG_BYTES:
        raise InputError(f"a config has at most {CONFIG_BYTES // MIB} MiB", "bad-config")
    refuse_lfs_pointer(data)
    try:
        text = data.decode()
    except UnicodeError as error:
        raise UnreadableError(f"not UTF-8 text ({error}): save it as UTF-8", "bad-config") from None
    return parse(_SYNTAXES[file.suffix.lower()], text)


def parse(syntax: str, text: str) -> Document:
    document = Document(syntax, text)
    try:
        # Each loads when it is needed, since the YAML library is slow to.
        import_module(f"{__name__}.{syntax}").read(document)
    except (Unsupported, RecursionError) as error:
        limit = error if isinstance(error, Unsupported) else too_deep()
        raise UnreadableError(f"it cannot be used as a config: {limit}", "bad-config") from None
    except (ValueError, ArithmeticError) as error:
        refuse_git_leftovers(text.encode())
        why = " ".join(str(error).split())
        raise UnreadableError(f"not valid {syntax.upper()}: {why}", "bad-config") from None
    return document
