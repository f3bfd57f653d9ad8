"""A run may replace the claims of an earlier run of its own name, and of no other benchmark."""

import shlex
from collections.abc import Sequence

from evidence.ledger.read.reader import Reader
from evidence.runs.record import Record
from evidence_verify.format.errors import InputError


def could_clash(records: Sequence[Record]) -> bool:
    """Two runs share a claim's name only if one's name continues the other's."""
    return any("/" in word for record in records for word in (record.name, *record.parts))


def refuse_clashes(reader: Reader, records: Sequence[Record]) -> None:
    """`records` are those of one write. A claim that was made by hand, alone, may be replaced."""
    replaced = {record.name for record in records}
    owners: dict[str, str] = {}
    for record in records:
        for claim in record.claims:
            if (other := owners.setdefault(claim, record.name)) != record.name:
                raise InputError(
                    f"{other!r} and {record.name!r} would both have a figure named {claim!r}, "
                    "so nothing was recorded: give one of them another name"
                )
            role = reader.role_of(claim)
            if role and role.kind != "claim" and role.name not in replaced:
                shared = role.name if len(role.name) > len(record.name) else record.name
                raise InputError(
                    f"{record.name!r} would replace {claim!r}, which belongs to the benchmark "
                    f"{role.name!r}, so nothing was recorded. Give it another name, or end the "
                    f"other's figures first: `evidence retire {shlex.quote(shared)} --reason TEXT`"
                )
