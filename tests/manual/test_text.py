"""What the pages link to and name exists, and what is public is named."""

import re

import pytest
import typer.main
import yaml
from markdown_it import MarkdownIt

import evidence
import evidence.cli
from evidence_verify.ops import OPS
from evidence_verify.report.results import WORDS
from tests.conformance import CASES
from tests.conftest import REPOSITORY
from tests.manual import reference
from tests.manual.pages import PAGES, blocks, page_id

every_page = pytest.mark.parametrize("page", PAGES, ids=page_id)


def links(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        yield (page.parent / target).resolve() if target else page, anchor


@pytest.mark.parametrize("page", [*PAGES, REPOSITORY / "CHANGELOG.md"], ids=page_id)
def test_its_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


@every_page
def test_no_command_is_in_a_block_that_is_not_run(page):
    for language, text in blocks(page):
        if language != "console":
            assert language not in ("sh", "bash", "shell"), text
            assert not re.search(r"^\$ |^(evidence|pytest|git|pip) [a-z-]+ ", text, re.M), text


@every_page
def test_the_commands_in_its_sentences_have_those_options(page):
    paragraphs = MarkdownIt().parse(page.read_text())
    spans = [t.content for p in paragraphs for t in p.children or () if t.type == "code_inline"]
    program = typer.main.get_command(evidence.cli.app)
    for span in filter(re.compile("evidence [a-z]").match, spans):
        command, words = program, span.split()[1:]
        while hasattr(command, "commands") and words and words[0].isalpha():
            command = command.commands[words.pop(0)]
        known = {"--help", *(o for p in command.params for o in p.opts + p.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", span)) <= known, span


def test_the_readme_lists_every_page():
    listed = {file for file, _ in links(REPOSITORY / "README.md")}
    assert {REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("docs/**/*.md")} <= listed


@every_page
def test_its_signatures_and_options_are_current(page):
    assert page.read_text() == reference.current(page), "run `python -m tests.manual.reference`"


def test_every_command_and_timing_keyword_is_in_the_reference():
    usages = re.findall(r"`(evidence(?: [a-z]+)+)", (REPOSITORY / "docs/cli.md").read_text())
    assert reference.commands().keys() <= set(usages)
    timing = (REPOSITORY / "docs/timing.md").read_text()
    keywords = {name for group in reference.GROUPS for name in group.__annotations__}
    assert [name for name in keywords if f"`{name}`" not in timing] == []


def test_the_table_of_the_actions_inputs_has_each_and_no_other():
    table = (REPOSITORY / "docs/ci.md").read_text().partition("| input |")[2].partition("\n\n")[0]
    rows = {
        name for cell in re.findall(r"(?m)^\| (`.*?) \|", table) for name in cell.split("`")[1::2]
    }
    asides = re.findall(r"`([a-z-]+): ", table)
    assert rows.union(asides) == set(
        yaml.safe_load((REPOSITORY / "action.yml").read_text())["inputs"]
    )


def test_the_glossary_has_both_names_of_each_standing():
    glossary = (REPOSITORY / "docs/glossary.md").read_text()
    for key, words in WORDS.items():
        standing = "unchecked" if key in ("measured", "imported", "declared") else key
        assert f"| `{words}` | `{standing}` |" in glossary


def test_the_manual_names_everything_public():
    manual = "".join(page.read_text() for page in PAGES)
    methods = [name for name in dir(evidence.Ledger) if not name.startswith("_")]
    findings = {code for *_, expected in CASES.values() for code in expected["findings"]}
    for name in [*evidence.__all__, *evidence.witness.__all__, *methods, *OPS, *findings]:
        assert re.search(f"`{name}[`(]", manual), name
    assert all(getattr(evidence, name).__name__.endswith(name) for name in evidence.__all__)
