"""Keeping secrets out of the commands that a ledger records.

A secret is told by the name of its variable, option or header, by its place in a URL, by a
well-known shape, or by being the value of a secret-looking environment variable. Every pattern
here takes time in proportion to the text.
"""

import os
import re
from collections.abc import Collection, Iterator

MARK = "[REDACTED]"

_SECRET_WORDS = frozenset(
    {
        "token", "secret", "password", "passwd", "passphrase", "credential", "credentials",
        "apikey", "authorization", "cookie",
    }
)  # fmt: skip
_SECRET_ENDINGS = ("token", "secret", "password", "passwd", "apikey")  # as in PGPASSWORD
_SECRET_IF_LAST = frozenset({"auth", "bearer", "pass", "pat", "pwd", "key", "sig", "signature"})
_KINDS_OF_KEY = frozenset(
    {"access", "account", "api", "app", "auth", "client", "encryption", "license", "master",
     "private", "secret", "signing", "subscription"}
)  # fmt: skip
# A name that ends like this says where a secret is or what it is like, as in --token-file.
_ABOUT_A_SECRET = frozenset(
    {"budget", "cache", "count", "dir", "endpoint", "env", "file", "format", "id", "ids", "jar",
     "len", "length", "limit", "mode", "name", "path", "size", "stdin", "type", "uri", "url"}
)  # fmt: skip
_NOT_SECRET = frozenset({"no", "ask", "public", "bos", "eos", "pad", "per", "stop", "unk"})
_SHORTEST_VALUE = 6  # of an environment variable; shorter ones occur in any text by chance

_WORDS = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]")
_HARMLESS = re.compile(
    r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?|true|false|yes|no|on|off|none|null|auto"
    r"|\$\w++|\$[{(].*|`.*|\{\w++\}|",  # a reference to a secret is not the secret
    re.IGNORECASE | re.DOTALL,
)
_SAMPLES = re.compile(r"\[[-+\d.eE,\s]{200,}+")  # most of a results file, and slow to search
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:\\?["'])?"""
    r"(?P<link>[ \t]*+(?:=(?!=)|:(?!/))[ \t]*+|[ \t]++(?!-))"
)
_QUOTED = re.compile(r"""\\"([^"\n]*?)\\"|"((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)'""")
_BARE = re.compile(r"""["']?((?:\\[^"]|[^\s"'\\;|&])*+)""")
_IN_A_QUERY = re.compile(r"""([^\s"'\\&#;]*+)""")
_IN_A_HEADER = re.compile(r"""(?i:(?:bearer|basic|token) ++)?([^"'\\\n]*+)""")
_PATTERNS = re.compile(
    r"""://(?P<login>[^\s/:"']*+:[^\s/"']*)@|(?<=http)s?://(?P<user>[^\s/:@"']++)@"""
    r"""|(?<!\S)(?:-[uU] *+|--(?:proxy-)?user[ =])["']?[^\s:"']*+:(?P<password>[^\s"']++)"""
    r"""|\b[Bb]earer (?P<bearer>[\w.~+/=-]{12,}+)"""
    r"""|\b(?:mysql\w{0,5}|mariadb) (?:[^\s;|&]{1,99}+ ){0,12}?-p["']?(?P<mysql>[^\s"']++)"""
    r"""|\b(?:sshpass|login|redis-cli) (?:[^\s;|&]{1,99}+ ){0,12}?(?:(?<!cli )-p|-a) ["']?"""
    r"""(?P<short>[^\s"']++)"""
    r"|(?P<pem>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*+)"
    r"|(?<![\w-])(?P<shape>"
    r"(?:gh[pousr]_|github_pat_|hf_|npm_|[rs]k_(?:live|test)_)\w{20,}+"
    r"|(?:glpat-|sk-|pypi-|xox[abeprs]-|AIza|ya29\.)(?=[a-z_-]*+[A-Z0-9])[\w-]{16,}+"
    r"|A[KS]IA[0-9A-Z]{16}\b|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"
)


def redact(text: str, keep: Collection[str] = ()) -> str:
    """`text` with a mark in place of each secret. No name makes a value in `keep` a secret."""
    spans = [*_by_shape(text), *(s for s in _by_name(text) if text[s[0] : s[1]] not in keep)]
    pieces, position = [], 0
    for start, end in sorted(spans):
        pieces += [text[position:start], MARK] if start >= position else []
        position = max(position, end)
    return "".join(pieces) + text[position:]


def holds_secret(text: str) -> bool:
    """For a file. In code, `token = next(tokens)` is common, so a value must look random too."""
    text = _SAMPLES.sub("[", text)
    named = (text[start:end] for start, end in _by_name(text))
    return any(_by_shape(text)) or any(
        re.fullmatch(r"(?=.*\d)[^\s(\[]{6,}", value) for value in named
    )


def _by_shape(text: str) -> Iterator[tuple[int, int]]:
    for match in _PATTERNS.finditer(text):
        assert match.lastgroup
        secret = match[match.lastgroup]
        password = secret.partition(":")[2] if match.lastgroup == "login" else ""
        if _may_be_secret(password if password.startswith("$") else secret):
            yield match.span(match.lastgroup)
    for name, value in os.environ.items():
        is_candidate = len(value) >= _SHORTEST_VALUE and value in text and _may_be_secret(value)
        if is_candidate and _is_secret_name(name) and not os.path.exists(value):
            yield from (match.span() for match in re.finditer(re.escape(value), text))


def _by_name(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while named := _NAME.search(text, position):
        name, link, position = named["name"], named["link"].strip(), named.end()
        before = text[named.start() - 1 : named.start()]
        in_query = before in ("?", "&") and link == "="
        if not (link or name.startswith("-")) or not _is_secret_name(name, in_query=in_query):
            continue
        # Only in quotes, or after a space, can a header's value have spaces of its own.
        is_header = link == ":" and (before in ("'", '"') or named["link"] != link)
        bare = _IN_A_QUERY if in_query else _IN_A_HEADER if is_header else _BARE
        value = (None if in_query else _QUOTED.match(text, position)) or bare.match(text, position)
        assert value and value.lastindex
        position = value.end()
        if _may_be_secret(value[value.lastindex]):
            yield value.span(value.lastindex)


def _is_secret_name(name: str, *, in_query: bool = False) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    if not words or words[-1] in _ABOUT_A_SECRET or not _NOT_SECRET.isdisjoint(words):
        return False
    if any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words):
        return True
    *before, last = words
    if last not in _SECRET_IF_LAST or name in ("PWD", "OLDPWD"):
        return False
    # Alone, these are ordinary words too: sort --key, opt --pass.
    if in_query or name.isupper() or last in ("auth", "bearer"):
        return True
    return bool(before) and (last in ("pass", "pwd") or before[-1] in _KINDS_OF_KEY)


def _may_be_secret(value: str) -> bool:
    return MARK not in value and not _HARMLESS.fullmatch(value.strip())
