"""What to do about a finding, by its code. Only text for people has these, and JSON does not."""

from pathlib import PurePath

NEVER_ADDED = (
    "a file that git's history never had was probably never added: on the machine that measured, "
    "run `git add` on the ledger's folder, commit and push"
)
_REMEDIES = {
    "seal-missing": NEVER_ADDED,
    "blob-missing": NEVER_ADDED,
    "sidecar-missing": (
        "restore it from git, or bind the keys with `evidence freeze CONFIG --set KEY=CLAIM`"
    ),
    "config-root": "name the right ledger with --ledger, or run `evidence freeze` on it again",
    "config-mismatch": "`evidence freeze` writes the measured value back",
    "config-comment": "`evidence freeze` writes the comments again",
    "config-standing": "measure it again and run `evidence freeze`, or --unbind the key",
    "doc-mismatch": "`evidence render` writes the measured value back",
    "doc-standing": "measure it again if you can, and run `evidence render`",
}
_IN_THE_LEDGER = "run `evidence merge`, which keeps the results of both sides, and then `git add`"
_IN_ANOTHER_FILE = (
    "keep one side of each conflict; if both branches measured, also run `evidence merge`, and "
    "then `evidence freeze` or `evidence render` on the files that cite results"
)


def remedy(code: str, file: str | None) -> str | None:
    if code == "conflict-markers":
        is_ours = file is None or PurePath(file).name == "root.json"
        return _IN_THE_LEDGER if is_ours else _IN_ANOTHER_FILE
    return _REMEDIES.get(code)
