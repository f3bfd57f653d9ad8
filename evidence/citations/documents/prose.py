"""Numbers in prose that look like results: those with a time, a rate, × or %."""

import re
from pathlib import Path
from typing import NamedTuple

from evidence.citations.documents.markers import placed
from evidence.text.places import Place

# Each syntax gives its text without markup, with these in place of
EXEMPTION = "\x01"  # a comment that says "not a result",
BOUND = "\x02"  # a marker, which may stand for a number, and
OPAQUE = "\x04"  # code, an address or a citation.

NOT_A_RESULT = r"\s*+(?:evidence:?\s++)?not[ -]a[ -]result\b"
UNIT = r"""(?x:
    (?<![ ]) (?: [×✕] | [xX](?![\w.]\w|\w) ) (?![\d\x02])
    | (?: [×✕] | [xX](?![\w.]\w|\w) | times\b | -?fold\b ) (?![ ]{0,2}[\d\x02])
    | (?: % | per[ ]?cent\b ) (?![ ](?:confidence|CI\b))
    | (?: [pnµμum]s | [nµμum]?secs? | s | (?:pico|nano|micro|milli)?seconds? | min(?:ute)?s?
        | h(?:ou)?rs? | h | cycles ) (?![\w'\u2019])
    | (?: (?:[kKMG]|thousand|[mb]illion)[ ] )?
      (?: [^\W\d]{0,20}+ (?:[ ]?/[ ]?|[ ]per[ ]) (?:[mµμn]?s|sec(?:ond)?|min(?:ute)?|h(?:our)?)
        | (?i: [kmgtpe]?(?:fl)?ops | [kmgtpe]flop | [kmg]?bps | [km]?(?:[fqrt]ps|iops) ) ) \b
)"""
_NUMBER = r"\d++(?:[.,]\d++)*+(?:[eE][-+]?\d++)?"
_GAP = r"(?:[^\S\n]{0,8}+\n?[^\S\n]{0,8}+|-(?=[^\W\d]))"
_RESULT = re.compile(
    rf"(?<![0-9A-Za-z_@#])(?<!\w[.,])(?<!\d:)(?<!version )(?!(?<=['\u2019])\d0s)"
    rf"({_NUMBER}){_GAP}{UNIT}"
    rf"|(?<![\w\x02\x04)])(?<![\d\x02\x04)] )[×✕]({_NUMBER})"
    rf"|{EXEMPTION}"
)
_DECADE = re.compile(r"(?:19|20)\d0s")
_ANY_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)*")
ADDRESS = r"\b\w++://\S+|\bwww\.\S+|(?<![\w.+-])[\w.+-]++@[\w.-]+"


class Typed(NamedTuple):
    """An `exempt` one is marked as not a result."""

    place: Place
    text: str
    exempt: bool = False


def results(text: str, file: Path) -> list[Typed]:
    """An exemption holds for the nearest result before it that ends on its line."""
    last_line, found = 0, list[Typed]()
    for place, match in placed(_RESULT, text, file):
        if match[0] == EXEMPTION:
            if found and last_line == place.line:
                found[-1] = found[-1]._replace(exempt=True)
        elif (match[1] or match[2]).count(".") < 2 and not _DECADE.fullmatch(match[0]):
            found.append(Typed(place, " ".join(match[0].split())[:60]))
            last_line = (place.line or 1) + match[0].count("\n")
    return found


def count_numbers(text: str) -> int:
    return len(_ANY_NUMBER.findall(text))


def in_place_of(text: str, stand_in: str = OPAQUE) -> str:
    """Lines keep their numbers."""
    return stand_in + "\n" * text.count("\n")
