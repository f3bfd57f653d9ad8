"""Telling secrets and home folders in text, and replacing them.

A secret is told by the name of its variable, option or header, by its place in a URL, by a
well-known shape, or by being the value of a secret-looking environment variable. Every pattern
here takes time in proportion to the text.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from evidence.text.names import distinct

MARK = "[REDACTED]"
EXCEPTIONS = "EVIDENCE_NOT_SECRET"  # the variable that lists values which only look like secrets


class Odds(IntEnum):
    """How sure it is that some text is a secret. The more a mistake costs, the surer it must be."""

    POSSIBLE = 0  # any value with a name such as `token`: enough in a command
    LIKELY = 1  # it stands where programs take secrets: enough in a name that we make
    SURE = 2  # the value looks like one too: needed in prose, and to refuse anything


class _Span(NamedTuple):
    start: int
    end: int
    odds: Odds


_PASSWORDS = ("password", "passwd", "passphrase", "secret", "apikey")
_SECRET_WORDS = frozenset({"credential", "credentials", "authorization", "cookie"})
_SECRET_ENDINGS = ("token", *_PASSWORDS)  # as in PGPASSWORD
_SECRET_IF_LAST = frozenset(
    {"auth", "bearer", "pass", "pat", "pw", "pwd", "key", "sig", "signature"}
)
_KINDS_OF_KEY = frozenset(
    {"access", "account", "anthropic", "api", "app", "auth", "client", "encryption", "license",
     "master", "openai", "private", "secret", "signing", "subscription", "wandb"}
)  # fmt: skip
# A name that ends like this says where a secret is or what it is like, as in --token-file.
_ABOUT_A_SECRET = frozenset(
    {"budget", "cache", "count", "dir", "endpoint", "env", "file", "format", "id", "ids", "jar",
     "len", "length", "limit", "mode", "name", "path", "size", "stdin", "type", "uri", "url"}
)  # fmt: skip
_NOT_SECRET = frozenset(
    {"no", "not", "ask", "public", "cache", "bos", "eos", "first", "pad", "per", "stop", "unk"}
)
# Before `token`, `pass` or `key`, these give it its ordinary sense, as in `forward_pass`.
_ORDINARY = frozenset(
    {"backward", "cls", "compiler", "draft", "end", "foreign", "forward", "last", "llvm",
     "mask", "next", "opt", "output", "partition", "render", "sep", "sort", "special",
     "start", "to"}
)  # fmt: skip
_SHORTEST_VALUE = 6  # shorter ones occur in any text by chance
_LONG_VALUE = 12  # no ordinary word of a benchmark's name is also a password of this length
_LONGEST_WORD = len("authentication.")  # that follows "Bearer" in prose
_NEAR = 400  # characters on each side of a sign, within which its secret shows

_WORDS = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])|[A-Z]")
_HARMLESS = re.compile(
    r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?,?|true|false|yes|no|on|off|none|null|auto"
    r"|\$\w++|\$[{(].*|`.*|\{\w++\}|",  # a reference to a secret is not the secret
    re.IGNORECASE | re.DOTALL,
)
_STAND_IN = re.compile(
    r"(?i:(?:my|the|db)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|(?:api[_-]?)?key)"
    r"|your.*|.*[_-]here|.*xxxx.*|changeme|dummy|empty|unused|required|optional|string|redacted"
    r"|default|missing|placeholder|example|postgres|ollama|lm-studio|token-abc123"
    r"|(?:sk-)?(?:no|test|fake|dummy)(?:[_-][a-z]++)++"
    r"|not[_-].*|#[\da-f]{6})|[<{%*.…~/$`\]].*|.*\.\.\.|[A-Z]++(?:_[A-Z0-9]++)++"
)
_RUN = re.compile(r"[A-Za-z0-9]{6,}+")
_TECHNICAL = re.compile(  # words with digits that name a type, an algorithm or an amount
    r"(?i)[a-z]++(?:8|16|32|64|128|256|384|512|1024|2048|4096)(?:[lb]e)?|\d++[a-z]{0,6}"
    r"|u[\da-f]{4}\w*+|\d++e\d++|[a-z]++|oauth2|argon2(?:id|i|d)?|pbkdf2|ed25519|(?:token|key)s?\d"
    r"|(?:aes|blake|chacha|conv|gemma|gpt|krb|llama|mistral|ntlmv|qwen|resnet|rsa|scram|secp|sha)"
    r"\d{1,4}+(?:[a-z]{1,4}+\d{0,4}+)?|pbkdf2sha\d++|(?:x|curve)25519|[a-z]{1,2}\d++k"
)
_DIGEST = re.compile(r"[\da-f]{32,}+")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_IDENTIFIER = re.compile(r"[a-z]++[_-](?:[A-Z]{0,5}\d{0,3}+[A-Z]?[a-z]{2,}+\d{0,3}+[_-]?)++")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_CODE = re.compile(
    r"[a-z]++(?:_[a-z]++)++\d?|[A-Za-z_]\w*+(?:(?:\.[A-Za-z_]\w*+)++|[(\[].*|\.[\w.]*+[(\[].*)"
)
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:\\?["']\]?)?"""
    r"(?P<link>(?:: ?&?(?:'static )?[Ss]tr(?:ing)?)?[ \t]*+(?:=>|<-|:?=(?!=)|:(?![/:]))[ \t]*+"
    r"|[ \t]++(?!-)|[\"'], ?(?=[\"'][^-])|>(?=[^<\s]{1,200}+</))"
)
# After these, a comma or a space gives a name its value: getenv("TOKEN", "…"), ENV TOKEN ….
_SETTERS = re.compile(
    r"""(?:(?i:env|environ\.get|setdefault|property)\(["']"""
    r"""|(?:ENV|#define|setenv|configure set) )\Z"""
)
_QUOTED = re.compile(
    r"""(?:(?:SecretStr)?\(\s*+)?[bfru]?(?:""(?=")|''(?='))?"""
    r"""(?:\\"([^"\n]*?)\\"|"((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)')|`([\w-]{12,}+)`"""
)
_IN_AN_ELEMENT = re.compile(r"([^<]*+)")
# A name and its value that stand apart: in a list of variables, and as a shell's default.
_APART = re.compile(
    r"""\bname"?: ?"?(\w++)"?,?\s++"?value"?: ?["']?([^\s"']++)"""
    r"""|"name":"(\w++)","value":"([^\s"]++)|\$\{(\w++):[-=]["']?([^\s"'}]++)"""
)
_BARE = re.compile(r"""["']?((?:\\[^"]|[^\s"'\\;|&])*+)""")
_IN_A_QUERY = re.compile(r"""([^\s"'\\&#;]*+)""")
_IN_A_HEADER = re.compile(r"""(?i:(?:bearer|basic|token|apikey) ++)?([^"'\\\n]*+)""")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|apikey) ++")
_VALUE = re.compile(r"[^\s,]*+")
_PATTERNS = re.compile(
    r"""://(?![\w.-]++:\d++[?/])"""
    r"""(?P<login>[^\s/:"']*+:[^\s/"']*|\w++:[A-Za-z\d+/=]{12,}+)@(?!sha256:)"""
    r"""|(?<=\w:)(?P<dsn>[^\s:@"']++)@tcp\("""
    r"""|(?:\bauth ?= ?|Auth)\(["'][^"'\n]{0,99}+["'], ?["'](?P<pair>[^"'\n]++)"""
    r"""|\blogin \S{1,99}+\s++password (?P<netrc>\S++)|(?<!\S)pass:(?P<openssl>[^\s"']++)"""
    r"""|(?<=http)s?://(?P<user>[^\s/:@"']++)@"""
    r"""|(?<!\S)(?:-[uU] *+|--(?:proxy-)?user[ =])["']?[^\s:"']*+:(?P<password>[^\s"']++)"""
    r"""|\b[Bb]earer (?P<bearer>[\w.~+/=-]{12,}+)"""
    r"""|\b(?:mysql\w{0,5}|mariadb) (?:[^\s;|&]{1,99}+ ){0,12}?-p["']?(?P<mysql>[^\s"']++)"""
    r"""|\b(?:sshpass|login|redis-cli) (?:[^\s;|&]{1,99}+ ){0,12}?(?:(?<!cli )-p|-a) ["']?"""
    r"""(?P<short>[^\s"']++)"""
    r"|(?P<pem>-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\n)*+[\w+/]{4}[\w\s+/=\\]*+)"
    r"|(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<hook>[T\d][\w/-]{20,}+)"
    r"|(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%[\dA-F]{2}))(?P<shape>"
    r"(?:gsk_|xai-|dop_v1_)[A-Za-z0-9]{40,}+|nvapi-[\w-]{40,}+|SG\.[\w-]{20,}+\.[\w-]{30,}+|"
    r"(?:gh[pousr]_|github_pat_|[rs]k_(?:live|test)_)\w{20,}+"
    r"|(?:hf_|npm_)(?:[A-Za-z0-9]{30,}+|(?=(?:[A-Za-z]*+\d){3})[A-Za-z0-9]{20,}+)"
    r"|(?:glpat-|xox[abeprs]-|AIza|ya29\.|(?:sk|pypi)-(?!learn)(?=[\w-]{0,99}?[A-Za-z0-9]{12}))"
    r"(?=[a-z_-]{0,99}+[A-Z0-9])[\w-]{16,}+"
    r"|A[KS]IA[0-9A-Z]{16}\b|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"
)
# In lower case, text has one of these wherever a rule above finds a likely secret.
_SIGNS = (
    "token", "secret", "pass", "pwd", "key", "credential", "auth", "cookie", "bearer", "_pat",
    "sig=", "signature=", "://", "-u ", "-user", "mysql", "mariadb", "login ", "redis-cli",
    "hooks.slack", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "k_live_", "k_test_", "hf_", "npm_",
    "glpat-", "xox", "aiza", "ya29.", "sk-", "pypi-", "akia", "asia", "eyj",
    "_pw", "@tcp(", "curl ", "discord.com", "gsk_", "xai-", "dop_v1_", "nvapi-", "sg.",
)  # fmt: skip
_ANY_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_PATH_START = (  # what follows a method of HTTP is a route
    r"(?:(?<![\w.~])|(?<= -\w)|(?<=\\[nt]))(?<!GET )(?<!PUT )(?<!POST )(?<!PATCH )(?<!DELETE )"
)
_ANY_HOME = (
    r"(?:/(?:var|usr|export|nfs|data|gpfs|(?:mnt|cygdrive)(?:/\w++)?|[a-z]))?"
    r"(?:/home|/Users)/(?!Shared/|linuxbrew/|\d++/)\w[\w.@-]*+(?=/)"
    r"|[A-Za-z]:[\\/]{1,2}[Uu]sers[\\/]{1,2}\w[\w.@ -]{0,40}(?=[\\/])"
)


def redact(text: str, keep: Collection[str] = (), odds: Odds = Odds.POSSIBLE) -> str:
    """`text` with a mark in place of each secret. A value in `keep` goes only if that is sure."""
    if odds > Odds.POSSIBLE and not _has_sign(text):
        return text
    pieces, position = [], 0
    for start, end, found in sorted(_spans(text)):
        if found == Odds.SURE or (found >= odds and text[start:end] not in keep):
            pieces += [text[position:start], MARK] if start >= position else []
            position = max(position, end)
    return "".join(pieces) + text[position:]


def public(text: str, keep: Collection[str] = (), odds: Odds = Odds.POSSIBLE) -> str:
    """As the ledger keeps it: without secrets, and with `~` for anybody's home folder."""
    text = redact(text, keep, odds)
    return _homes(os.path.expanduser("~")).sub("~", text) if "/" in text or "\\" in text else text


def public_names(names: Iterable[str]) -> dict[str, str]:
    """For each name, that which the ledger gets. They stay distinct, and a clean one stays."""
    made = {name: public(name, odds=Odds.LIKELY) for name in names}
    clean_first = sorted(made, key=lambda name: made[name] != name)
    return dict(zip(clean_first, distinct(made[name] for name in clean_first), strict=True))


def is_secret(name: str, value: str, *, is_literal: bool = True) -> bool:
    """Whether a field's name makes its value surely a secret, as in {"password": "…"}."""
    if not (_has_sign(name) and _is_secret_name(name) and _may_be_secret(value)):
        return False
    return _odds_by_name(name, value, is_literal=is_literal) == Odds.SURE


def learn(parameters: Mapping[str, object]) -> None:
    """From now on, know those that are secrets by their names wherever they occur without them."""
    for name, value in parameters.items():
        if isinstance(value, str) and is_secret(name, value, is_literal=False):
            _KNOWN.add(value)


def find_secret(text: str) -> int | None:
    """Where the first sure secret starts. Only the surroundings of signs are searched."""
    if len(text) <= _NEAR:
        parts = [(0, len(text))] if _has_sign(text) else []
    else:
        parts = _surroundings(signs_in(text.encode("ascii", "replace")))
    for start, end in parts:
        if sure := [span.start for span in _spans(text[start:end]) if span.odds == Odds.SURE]:
            return start + min(sure)
    return None


def signs_in(data: bytes, also: Iterable[bytes] = ()) -> list[int]:
    """The offsets near which there could be a sure secret, in order. This is quick."""
    lower, found = data.lower(), []
    values = (value.encode(errors="replace").lower() for value in _KNOWN.secrets())
    for sign in (*map(str.encode, _SIGNS), *values, *also):
        position = -1
        while (position := lower.find(sign, position + 1)) >= 0:
            found.append(position)
    return sorted(found)


def _surroundings(signs: Iterable[int]) -> list[tuple[int, int]]:
    parts: list[tuple[int, int]] = []
    for sign in signs:
        start = parts.pop()[0] if parts and sign - _NEAR <= parts[-1][1] else max(0, sign - _NEAR)
        parts.append((start, sign + _NEAR))
    return parts


class _Known:
    """Secrets that need no name beside them: the environment's, and those that were learnt."""

    def __init__(self) -> None:
        self._known: tuple[object, dict[str, Odds]] = None, {}
        self._learnt: dict[str, Odds] = {}

    def add(self, value: str) -> None:
        self._learnt[value] = Odds.SURE
        self._known = None, {}

    def secrets(self) -> dict[str, Odds]:
        # Going through os.environ takes longer than recording a claim. Comparing its dict does not.
        variables = getattr(os.environ, "_data", os.environ)
        if variables != self._known[0]:
            self._known = dict(variables), dict(self._found()) | self._learnt
        return self._known[1]

    def _found(self) -> Iterator[tuple[str, Odds]]:
        for name, value in os.environ.items():
            is_candidate = len(value) >= _SHORTEST_VALUE and _is_secret_name(name)
            if is_candidate and _may_be_secret(value) and not os.path.exists(value):
                # A test database's password is often `postgres`, and that word is no secret.
                is_long = len(value) >= _LONG_VALUE and _ends_as_a_secret(name)
                is_sure = is_long or _odds_by_name(name, value, is_literal=False) == Odds.SURE
                yield value, Odds.SURE if is_sure else Odds.POSSIBLE


_KNOWN = _Known()


def _has_sign(text: str) -> bool:
    secrets = _KNOWN.secrets()
    return _has_fixed_sign(text) or (bool(secrets) and any(one in text for one in secrets))


@lru_cache(maxsize=256)  # the keys and words of facts recur in run after run
def _has_fixed_sign(text: str) -> bool:
    return bool(_ANY_SIGN.search(text.lower()))


@lru_cache(maxsize=1)
def _homes(own: str) -> re.Pattern[str]:
    own = own.rstrip("/\\")
    spellings = dict.fromkeys([own, own.replace("\\", "\\\\")] if own not in ("", "~") else [])
    exact = "".join(rf"{re.escape(one)}(?![\w.-])|" for one in spellings)
    return re.compile(f"{_PATH_START}(?:{exact}{_ANY_HOME})")


def _spans(text: str) -> Iterator[_Span]:
    yield from _by_shape(text)
    yield from _by_name(text)
    for match in _APART.finditer(text):
        last = match.lastindex
        assert last
        if is_secret(match[last - 1], match[last]):
            yield _Span(*match.span(last), Odds.SURE)
    for value, odds in _KNOWN.secrets().items():
        if value in text:
            yield from (_Span(*at.span(), odds) for at in re.finditer(re.escape(value), text))


def _by_shape(text: str) -> Iterator[_Span]:
    for match in _PATTERNS.finditer(text):
        kind = match.lastgroup
        assert kind
        user, _, password = match[kind].partition(":") if kind == "login" else ("", "", match[kind])
        if not _may_be_secret(password if password.startswith("$") else match[kind]):
            continue
        if kind == "shape" and _IDENTIFIER.fullmatch(password):  # hf_AutoModelForMaskedLM
            continue
        # `-u` is also sort's and docker's, and "Bearer" is also a word.
        is_placed = (
            kind != "password" or "curl" in text[max(0, match.start() - _NEAR) : match.end()]
        )
        odds = Odds.LIKELY if is_placed and kind not in ("bearer", "openssl") else Odds.POSSIBLE
        if kind in ("pem", "hook", "shape"):
            odds = odds if "xxxxxxxx" in password.lower() else Odds.SURE
        elif _may_be_secret(password) and not _STAND_IN.fullmatch(password):
            is_chosen = kind in ("login", "dsn", "pair") and password != user
            is_chosen &= len(password) >= _SHORTEST_VALUE
            is_long = kind == "bearer" and len(password.partition("/")[0]) > _LONGEST_WORD
            odds = Odds.SURE if is_chosen or is_long or _is_mixed(password) else odds
        yield _Span(*match.span(kind), odds)


def _by_name(text: str) -> Iterator[_Span]:
    position = 0
    while named := _NAME.search(text, position):
        name, link, position = named["name"], named["link"].strip(), named.end()
        before = text[named.start() - 1 : named.start()]
        in_query, is_option = before in ("?", "&") and link == "=", name.startswith("-")
        is_reported = name == "PASS" and link == ":"  # by a test runner
        if is_reported or not _is_secret_name(name, in_query=in_query):
            continue
        is_given = bool(_SETTERS.search(text, max(0, named.start() - _LONGEST_WORD), named.start()))
        if not (is_option or is_given or link.endswith(("=", ":", ">", "<-"))):
            continue
        # Only in quotes, or after a space, can a header's value have spaces of its own.
        is_header = link == ":" and (before in ("'", '"') or named["link"] != link)
        bare = _IN_A_QUERY if in_query else _IN_A_HEADER if is_header else _BARE
        if link == ">":
            bare = _IN_AN_ELEMENT
        quoted = None if in_query else _QUOTED.match(text, position)
        value = quoted or bare.match(text, position)
        assert value and value.lastindex
        (start, end), secret = value.span(value.lastindex), value[value.lastindex]
        if not _may_be_secret(secret):
            position = value.end()
            continue
        is_set = in_query or is_option or (name.isupper() and named["link"] == "=")
        is_literal = bool(quoted) or (is_set and link == "=")
        odds = _odds_by_name(name, secret, is_literal=is_literal)
        is_sent = name.lower().endswith(("authorization", "api-key")) and link == ":"
        is_set |= text.endswith(("-H ", "--header "), 0, max(0, named.start() - 1))
        if is_sent or (is_set and _ends_as_a_secret(name)):
            odds = max(odds, Odds.LIKELY)
        if not quoted and "[" not in secret:  # the bracket that ends a test's id
            end -= secret.endswith("]")
        yield _Span(start, end, odds)
        # A sentence after `token: ` may name a real secret further on.
        position = value.end() if odds == Odds.SURE else min(value.end(), _word_end(text, start))


def _word_end(text: str, start: int) -> int:
    word = _VALUE.match(text, start)
    assert word
    return word.end()


def _odds_by_name(name: str, value: str, *, is_literal: bool) -> Odds:
    """By the look of a value that has a secret's name. A literal cannot be a program's variable."""
    if scheme := _SCHEME.match(value):
        value = value[scheme.end() :]
    word = value[: _word_end(value, 0)].rstrip(")]}.")
    if not _may_be_secret(word) or (not is_literal and _CODE.fullmatch(word)):
        return Odds.POSSIBLE
    if _DIGEST.fullmatch(word) and not (name.isupper() or _ends_as_a_secret(name)):
        return Odds.POSSIBLE  # of something like token_bucket.py
    if len(word) >= 16 and len(_CHANGE_OF_KIND.findall(word)) * 4 >= len(word):
        return Odds.SURE
    if _STAND_IN.fullmatch(word) or not _ends_as_a_secret(name):
        return Odds.POSSIBLE
    first = word.partition("/")[0]  # the rest may be further parts of a claim's name
    if not _may_be_secret(first) or _STAND_IN.fullmatch(first):
        return Odds.POSSIBLE
    is_password = name.lower().replace("_", "").replace("-", "").endswith(_PASSWORDS)
    is_chosen = is_literal and is_password and " " not in value and len(first) >= _SHORTEST_VALUE
    return Odds.SURE if is_chosen or _is_mixed(first) or _UUID.fullmatch(first) else Odds.POSSIBLE


def _is_mixed(value: str) -> bool:
    """Whether letters and digits run together as they do in no ordinary word."""
    return any(not _TECHNICAL.fullmatch(run) for run in _RUN.findall(value))


def _ends_as_a_secret(name: str) -> bool:
    """As `hf_token` does, and `token_throughput` does not."""
    *_, before, last = ("", "", *map(str.lower, _WORDS.findall(name)))
    if (before in _ORDINARY and last in ("token", "pass", "key")) or name == "KEY":
        return False
    return last in _SECRET_WORDS or last in _SECRET_IF_LAST or last.endswith(_SECRET_ENDINGS)


@lru_cache(maxsize=4096)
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
    if in_query or name.isupper() or name == "Pwd" or last in ("auth", "bearer"):
        return True
    return bool(before) and (last in ("pass", "pw", "pwd") or before[-1] in _KINDS_OF_KEY)


def _may_be_secret(value: str) -> bool:
    if MARK[:-1] in value or _HARMLESS.fullmatch(value.strip()):
        return False
    return not any(value.startswith(one) for one in os.environ.get(EXCEPTIONS, "").split())
