"""`evidence comment`."""

from typing import Annotated

import typer

from evidence.cli.options import JsonOption, SourceOption, print_json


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
    from evidence.exchange import comments, github

    job = github.ActionsJob() if post else None
    one = comments.Comment(comments.audited(ledger), name)
    markdown = one.markdown(job)
    if not as_json:
        print(markdown, flush=True)
    posted = one.post(job, markdown) if job else []
    if as_json:
        done = {"markdown": markdown, "posted": [each._asdict() for each in posted]}
        print_json({"answer": one.run.answer, "exit_code": 0, **done})
    elif job:
        typer.echo(github.in_words(posted), err=True)
