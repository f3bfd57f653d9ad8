"""The texts of the files that `evidence init` writes."""

import json
import re
import shlex
from importlib import resources

import jinja2

_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]([\w./ -]*[\w.])?")


def filled(name: str, /, **values: object) -> str:
    """GitHub's expressions have jinja's usual delimiters, so the templates use others."""
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(yaml=_scalar, shell=shlex.quote, script=_script)
    return templates.get_template(name).render(values)


def _source(name: str) -> str:
    return (resources.files(__package__) / f"{name}.jinja").read_text("utf-8")


def _script(text: str) -> str:
    """One word of a shell, in which single quotes stay readable."""
    return '"' + re.sub(r'["$`\\]', r"\\\g<0>", text) + '"'


def _scalar(text: str) -> str:
    """A JSON string is one in YAML too, whatever it holds."""
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)
