"""The bare value in the output of a command that asked for a secret."""

from __future__ import annotations

import re

from membrick.stages.redact.clues import shapes, values
from membrick.stages.redact.context.output_labels import LABEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.span import Span

_ALONE = re.compile(rb"""(?m)^ {0,16}(?:- )?(?:%s: ){0,2}(["']?)(\S{6,16384}?)\1[ \r]*$""" % LABEL)
_IN_JSON = re.compile(rb'"%s": ?()"([^\s"\\]{6,16384})"' % LABEL)
_BETWEEN_TABS = re.compile(rb"(?m)(?<=\t)[\w+/=-]{20,}+(?=\t|\r*$)|^[\w+/=-]{20,}+(?=\t)")
_IN_USER_LIST = re.compile(rb'(?m)^(?:%s: )?"[\w.@-]{1,99}"[ \t]++"((?:[^"\n]|"")++)"' % LABEL)
_STRUCTURE = re.compile(rb"""^[{\[<]\W|^<\w+>|^[A-Za-z_][\w.]*=[^=]|["',:]$|":|^[a-z0-9_./-]*/[a-z0-9_./-]*$""")


def find_answers(text: bytes) -> Iterator[Span]:
    """Yield the span of each password-like value that has no name before it, such as one alone on its line.

    `text` is the output of a command that reads a secret, such as `pass show x`.
    """
    for pattern in (_ALONE, _IN_JSON):
        for line in pattern.finditer(text):
            if not _STRUCTURE.search(line[2]) and shapes.could_be_password(line[2]):
                yield *line.span(2), "secret"
    for line in _IN_USER_LIST.finditer(text):
        if not values.is_placeholder(line[1]):
            yield *line.span(1), "password"
    for cell in _BETWEEN_TABS.finditer(text):
        if values.has_both_cases(cell[0]) and shapes.is_random(cell[0], 20):
            yield *cell.span(), "secret"
