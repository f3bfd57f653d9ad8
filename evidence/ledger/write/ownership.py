"""A run may replace the claims of an earlier run of its own name, and of no other benchmark."""

import shlex
from collections.abc import Sequence
from functools import cache

from evidence.ledger.read.reader import Reader
from evidence.runs.inference import Role
from evidence.runs.record import Record
from evidence.text.names import with_prefixes
from evidence_verify.format.errors import InputError

_LEADS = ("verdict", "baseline/median")  # of a suite, and of several candidates


def could_clash(records: Sequence[Record]) -> bool:
    """Two runs share a claim's name only if one's name continues the other's."""
    return any("/" in word for record in records for word in (record.name, *record.parts))


def refuse_clashes(reader: Reader, records: Sequence[Record]) -> None:
    """`records` are those of one write. A claim that was made by hand, alone, may be replaced."""
    replaced = {record.within or record.name for record in records}

    @cache
    def members_of(name: str) -> set[str]:
        leads = filter(None, (reader.role_of(f"{name}/{part}") for part in _LEADS))
        runs = reader.runs_named(name) if any(lead.name == name for lead in leads) else []
        return {member.name for run in runs for member in run.members.values()}

    def holds(name: str, member: Role) -> bool:
        if name in replaced:
            return reader.was_within(member, name)
        return member.name in members_of(name)

    def benchmark_of(role: Role) -> str:
        """A candidate or a case belongs to the run that it is a member of."""
        around = with_prefixes([role.name])[-2::-1] if role.kind == "comparison" else []
        return next((name for name in around if holds(name, role)), role.name)

    owners: dict[str, str] = {}
    for record in records:
        for claim in record.claims:
            if (other := owners.setdefault(claim, record.name)) != record.name:
                raise InputError(
                    f"{other!r} and {record.name!r} would both have a figure named {claim!r}, "
                    "so nothing was recorded: give one of them another name"
                )
            role = reader.role_of(claim)
            if not role or role.kind == "claim" or _is_own_crash(reader, record, role):
                continue
            if (owner := benchmark_of(role)) not in replaced:
                shared = max(role.name, record.name, key=len)
                raise InputError(
                    f"{record.name!r} would replace {claim!r}, which belongs to the benchmark "
                    f"{owner!r}, so nothing was recorded. Give it another name, or end the "
                    f"other's figures first: `evidence retire {shlex.quote(shared)} --reason TEXT`"
                )


def _is_own_crash(reader: Reader, record: Record, role: Role) -> bool:
    """Without a record, the baseline of candidates that crashed looks like a benchmark."""
    median = role.name == record.name_of("baseline") and reader.current(f"{role.name}/median")
    return bool(median and not reader.entry(median.id).inputs)
