"""What an error is known by, wherever it turns up. Hooks run this, so it uses no regular expression."""

from __future__ import annotations

from membrick.stages.identity import short_hash
from membrick.stages.text import without_escapes

_LOOKED_AT = 16_384  # bytes, from the end
_LONGEST_LINE = 600
_SIGNS = """error, exception, fatal, panic, cannot, can't, couldn't, could not, unable, denied, refused, undefined,
    invalid, unknown, missing, not found, no such, failed to, err!, err_, not defined, does not, is not, timed out"""
# Runners end by saying that something failed, in the same words whatever it was; and a trace quotes code.
_OPENINGS = """failed |fail |fail\t|--- fail|make: |make[|at |file |raise |throw |for more|note:|hint:|help:|warning|\
warn |see |> |tests:|test suites:|found |return |if |//|#"""
_PHRASES = """exit code, exit status, exited with, task failed, command failed, could not compile, aborting due,
    complete log, lifecycle, build failed, test failed, tests failed, short test summary, during handling,
    direct cause, errors generated, error generated, during collection, failed to push some, tool_use_error"""
_ERROR_SIGNS = [sign.strip() for sign in _SIGNS.split(",")]
_SUMMARIES = tuple(_OPENINGS.split("|"))
_SUMMARY_PHRASES = [phrase.strip() for phrase in _PHRASES.split(",")]
# A line needs words beyond these to be told from any other failure.
_ANY_FAILURE = frozenset(
    """e error errors assert assertion assertionerror failed failure expected expect received got want actual but to
    be not is equal true false none null nil npm err code the a an in of at left right with values
    strictly deeply""".split()
)
_LEAST_WORDS = 2
_KEPT_AFTER = ("status", "code", "http", "errno")  # 404 and 500 are different errors
_FIRST_PASSING_PORT = 32_768
_PUNCTUATION = str.maketrans(dict.fromkeys("'\"`()[]{}<>,;=|", " "))


def signatures(output: bytes, most: int = 1) -> list[tuple[str, str]]:
    """For each of the last lines that say what went wrong: its hash without paths, numbers and ids, and the line."""
    found: dict[str, str] = {}
    for line in reversed(without_escapes(output[-_LOOKED_AT:]).decode(errors="ignore").splitlines()):
        line = line.strip().removeprefix("stdout: ").removeprefix("stderr: ").removeprefix("Output: ")
        if len(line) <= _LONGEST_LINE and _tells_of_error(line):
            kept = _masked(line)
            if len({word for word in kept if word != "#"} - _ANY_FAILURE) >= _LEAST_WORDS:
                found.setdefault(short_hash("error", *kept), line)
        if len(found) == most:
            break
    return list(found.items())


def file_key(path: str) -> str:
    return short_hash("file", path)


def file_keys(path: str) -> list[str]:
    """A note may name a file by its whole path or by any tail of it."""
    steps = path.split("/")
    return [file_key("/".join(steps[start:])) for start in range(len(steps))]


def _tells_of_error(line: str) -> bool:
    lower = line.lower()
    if lower.startswith(_SUMMARIES) and not lower.startswith("failed to"):
        return False
    place, _, message = line.partition(": ")
    from_compiler = bool(message) and " " not in place and place.count(":") == 2 and place[-1:].isdigit()
    if not from_compiler and not any(sign in lower for sign in _ERROR_SIGNS):
        return False
    is_code = line.endswith((";", "{", ",")) or line.partition("|")[0].strip().isdigit()
    return not is_code and not any(phrase in lower for phrase in _SUMMARY_PHRASES)


def _masked(line: str) -> list[str]:
    kept: list[str] = []
    connects = "connect" in line.lower() or "refused" in line.lower()
    for word in line.lower().translate(_PUNCTUATION).split():
        word = word.rstrip(".:")
        port = word.rpartition(":")[2]
        if connects and port.isdecimal() and 1 < len(port) < 6 and int(port) < _FIRST_PASSING_PORT:
            word = port  # it names the service
        elif _varies(word) and not (word.isdigit() and kept and kept[-1] in _KEPT_AFTER):
            word = "#"
        if word and (word != "#" or kept[-1:] not in ([], ["#"])) and (word != "e" or kept):
            kept.append(word)
    return kept


def _varies(word: str) -> bool:
    """A number, an address, an id or a path. Not a package such as `@scope/name`, nor a name such as `boto3`."""
    digits = sum(map(str.isdigit, word))
    is_id = digits and len(word) >= 7 and not word.strip("0123456789abcdef-")
    if word[:1].isdigit() or is_id or (digits and not any(map(str.isalpha, word))) or digits > 5:
        return True
    name, _, place = word.rpartition("/")[2].partition(":")
    if place[:1].isdigit() or word.startswith(("/", "./", "../", "~/")):
        return True
    extension = name.rpartition(".")[2] if "." in name else ""
    return bool(extension) and ("/" in word or len(extension) <= 2 or extension in ("tsx", "jsx", "java", "cpp"))
