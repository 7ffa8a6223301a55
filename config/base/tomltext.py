"""TOML as people leave it: a slip in one table must not cost the others."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from membrick.config.base import jsontext

_BEFORE_A_HEADER = re.compile(r"^(?=[ \t]*\[[ \t]*[A-Za-z_])", re.MULTILINE)


@dataclass(frozen=True)
class ParsedToml:
    """The tables of a TOML file that could be parsed, and what could not.

    `broken` has the text of each table that does not parse, and `error` says what is wrong with the first.
    """

    tables: dict[str, Any]
    broken: list[str] = field(default_factory=list)
    error: str = ""


def parse(data: bytes) -> ParsedToml:
    """Parse a TOML file's bytes. If some tables are malformed, keep the valid ones and list the others as broken."""
    text = jsontext.decode(data).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return ParsedToml(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return _table_by_table(text, str(error))


def _table_by_table(text: str, error: str) -> ParsedToml:
    """Parse each table of malformed TOML by itself, and list those that fail or are declared twice as broken.

    `error` is what parsing the whole text reported.
    """
    tables: dict[str, Any] = {}
    broken = []
    for block in _BEFORE_A_HEADER.split(text):
        try:
            found = tomllib.loads(block)
        except (tomllib.TOMLDecodeError, RecursionError):
            broken.append(block)
            continue
        if found.keys() & tables.keys():  # a table that is declared twice
            broken.append(block)
        else:
            tables |= found
    return ParsedToml(tables, broken, error)
