"""`evidence comment`."""

from typing import Annotated

import typer

from evidence.cli.options import JsonOption, SourceOption, print_json

_FROM_ANOTHER_JOB = (
    "The pull request's own job took the samples, and this one recomputed every figure from them."
)
_SUPERSEDED = "Nothing was posted: no open pull request has this commit as its head any more."


def comment(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The --name of a suite's comparison.")
    ],
    post: Annotated[
        bool, typer.Option("--post", help="In GitHub Actions, put it on the pull request too.")
    ] = False,
    ledger: SourceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit a ledger without the cache, and write the comment on its latest run of a suite."""
    from evidence.exchange import github
    from evidence.ledger.read import access
    from evidence.ledger.write import stored_secrets
    from evidence.views import comment as comments

    job = github.ActionsJob() if post else None
    reader = access.sound(ledger, cached=False)
    stored_secrets.refuse_seals(reader.store, reader.roots, "no comment was written")
    suite = comments.suite_named(reader, name)
    assert suite.listing
    if job:
        job.require_measured([suite.listing.candidate, *suite.listing.parents])
    apart = job and job.head.number is None
    markdown = comments.markdown(suite, _FROM_ANOTHER_JOB if apart else "")
    if not as_json:
        print(markdown, flush=True)
    posted = job.post(name, markdown) if job else []
    if as_json:
        done = {"markdown": markdown, "posted": [one._asdict() for one in posted]}
        print_json({"answer": suite.answer, "exit_code": 0, **done})
    elif job:
        said = [f"The comment on #{number} was {what}." for number, what in posted]
        typer.echo("\n".join(said) or _SUPERSEDED, err=True)
