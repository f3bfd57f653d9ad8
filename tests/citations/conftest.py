import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import evidence
from tests.conftest import codes

DOC, PAPER, MACROS = Path("d.md"), Path("p.tex"), Path("p.evidence.tex")


def audit(file=DOC, **options):
    return evidence.verify(docs=[file], **options)


def rendered(text, file=DOC):
    file.write_bytes(text.encode())
    evidence.render(file)
    assert not codes(audit(file)), str(audit(file))
    assert evidence.render(file)[0].written == ()
    return file.read_bytes().decode()


def seen(text):
    """What a reader of the Markdown sees."""
    html = MarkdownIt().enable("table").render(text)
    return " ".join(re.sub("<[^>]*>", "", html).split())


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def paper(body):
    preamble = "\\documentclass{article}\n\\input{p.evidence}\n"
    return f"{preamble}\\begin{{document}}\n{body}\n\\end{{document}}\n"


def typeset(file=PAPER):
    """The text of the PDF."""
    if not all(map(shutil.which, ("pdflatex", "pdftotext", "kpsewhich"))):
        pytest.skip("pdflatex or pdftotext is not installed")
    needs_plots = "pgfplots" in file.with_suffix(".evidence.tex").read_text()
    if (
        needs_plots
        and subprocess.run(["kpsewhich", "pgfplots.sty"], capture_output=True).returncode
    ):
        pytest.skip("pgfplots is not installed")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", file]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    command = ["pdftotext", "-raw", file.with_suffix(".pdf"), "-"]
    return " ".join(subprocess.run(command, capture_output=True, text=True).stdout.split())
