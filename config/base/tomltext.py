"""TOML as people leave it: a slip in one table must not cost the others."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from membrick.config.base import jsontext

_BEFORE_A_HEADER = re.compile(r"^(?=[ \t]*\[[ \t]*[A-Za-z_])", re.MULTILINE)


@dataclass(frozen=True)
class ParsedToml:
    """`broken` has the text of each table that does not parse, and `error` says what is wrong with the first."""

    tables: dict[str, Any]
    broken: list[str] = field(default_factory=list)
    error: str = ""


def parse(data: bytes) -> ParsedToml:
    """Parses TOML, and keeps the tables that are sound if others are not."""
    text = jsontext.decode(data).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return ParsedToml(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return _table_by_table(text, str(error))


def _table_by_table(text: str, error: str) -> ParsedToml:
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
