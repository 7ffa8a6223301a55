"""Hashes by which an error or a file is recognized again. Hooks run this, so it uses no regular expression."""

from __future__ import annotations

from membrick.stages.identity import short_hash
from membrick.stages.text import without_escapes

OUTPUT_BYTES = 16_384  # that are read, from the end
MOST_ERRORS = 3  # of one output

_LONGEST_LINE_CHARACTERS = 600
_FIRST_EPHEMERAL_PORT = 32_768
_LEAST_UNMARKED_WORDS = 2
_SYMBOL_REACH_LINES = 4


def _phrases(text: str) -> tuple[str, ...]:
    """Return the phrases of a comma-separated list, each stripped of white space."""
    return tuple(phrase.strip() for phrase in text.split(","))


_HOSTS_LABELS = ("stdout: ", "stderr: ", "Output: ", "output: ", "llmContent: ")
_ERROR_LABELS = ("error", "exception", "fatal", "panic")
_REPORTERS = _phrases("bash, sh, zsh, dash, make, gmake, ld, cc1, go, env, (eval)")
_ASIDES = ("warning", "note:", "hint:", "help:", "info:", "warn ", "in function")
_NPM_FIELDS = _phrases("code, errno, syscall, path, command, workspace, location, cwd, signal")
_ERROR_PHRASES = _phrases(
    """error, exception, fatal, panic, cannot, can't, couldn't, could not, unable, denied, refused, undefined, invalid,
    unknown, missing, not found, no such, failed to, err_, not defined, does not, is not, timed out, no module named,
    unrecognized, is required, must be"""
)
# Runners end by saying that something failed, in the same words whatever it was; and a trace quotes code.
_OPENINGS = """failed |fail |fail\t|--- |=== |at |file |raise |throw |for more|see |> |tests:|test suites:|found |\
return |if |//|#|test |ok |pass|npm |to see |try |run |usage"""
_SUMMARY_OPENINGS = (*_OPENINGS.split("|"), *_ASIDES)
_SUMMARY_PHRASES = _phrases(
    """exit code, exit status, exited with, task failed, command failed, could not compile, aborting due, complete log,
    lifecycle, build failed, test failed, tests failed, short test summary, during handling, direct cause,
    errors generated, error generated, during collection, failed to push some, tool_use_error, treated as errors,
    not remade because, waiting for unfinished, compilation failed, execution failed for task, too many errors,
    error collecting, error at setup, while importing test module, doesn't want to proceed, usage:,
    go: downloading, go: finding, go: added, go: upgraded, go: found"""
)
_NO_ERROR_MARKS = (
    ": # ",
    ": in function ",
    "INFO ",
    "DEBUG ",
    "WARN ",
    "WARNING ",
    "Warning: ",
    "[INFO]",
    "level=info",
)
_CHAINED_ERROR_OPENINGS = ("During handling of the above", "The above exception was the direct cause")
# What follows these tells where the error arose, or guesses at a cure.
_TAILS = (" imported from ", ", needed by ", ". Did you mean", "; did you mean", "' from '", "' (/", " [recovered")
# The words of failures that have a new cause each time. A signature needs others.
_GENERIC_FAILURE_WORDS = frozenset(
    """e error errors assert assertion assertionerror failed failure expected expect received got want actual but to
    be not is equal true false none null nil npm err code the a an in of at left right with values strictly deeply
    tobe toequal tostrictequal equality object.is err_assertion panic runtime invalid memory address or pointer
    dereference index out range bounds length len list tuple indexerror keyerror typeerror valueerror syntaxerror
    syntax unexpected token nonetype object subscriptable iterable callable zerodivisionerror division divide by zero
    integer called option::unwrap on value recovered repanicked explicit exception fatal should unknown occurred
    eof before end input indentationerror indent it no test tests assignment entry map result::unwrap os kind
    notfound notpresent message such file directory""".split()
)
_KEPT_AFTER = ("status", "code", "http", "errno")  # 404 and 500 are different errors
_TEMPORARY_FOLDERS = ("/tmp/", "/var/folders/", "/private/")
_PUNCTUATION = str.maketrans(dict.fromkeys("'\"`‘’“”()[]{}<>,;=|*", " "))


def signatures(output: bytes, most: int = MOST_ERRORS) -> list[tuple[str, str]]:
    """Return a (signature, error line) pair for each error in a command's output, up to `most` of them.

    A signature is a hash of the line that leaves out file positions, numbers and ids. The errors are the first lines
    that the tool marks as errors or, if it marks none, the last line that reads like an error.
    """
    lines = _last_output_lines(output)
    if marked := _marked_errors(lines):
        found = {key: line for line in reversed(marked) if (key := _signature_of(line, 1))}
        return sorted(found.items(), key=lambda error: marked.index(error[1]))[:most]
    for line in filter(_reads_like_error, reversed(lines)):
        if key := _signature_of(line, _LEAST_UNMARKED_WORDS):
            return [(key, line)]
    return []


def message_of(line: str) -> str:
    """Return an error line without the file position, or the shell's or build tool's name, at its start."""
    first, colon, rest = line.partition(": ")
    if not colon:
        return line
    if rest.startswith("line ") or rest.partition(": ")[0].isdigit():
        return rest.partition(": ")[2] or line
    is_reporter = first.rpartition("/")[2].partition("[")[0].partition(":")[0] in _REPORTERS
    return message_of(rest) if is_reporter or _is_file_position(first) else line


def file_key(path: str) -> str:
    """Return the hash of a file's path, by which the notes about that file are looked up."""
    return short_hash("file", path)


def file_keys(path: str) -> list[str]:
    """Return the look-up hashes of a path and its tails (`a/b.py`, `b.py`), since a note may name a file by any."""
    steps = path.split("/")
    return [file_key("/".join(steps[start:])) for start in range(len(steps))]


def _last_output_lines(output: bytes) -> list[str]:
    """Return the lines in the last `OUTPUT_BYTES` of a command's output, without colours or hosts' labels."""
    return [_unlabelled(line) for line in without_escapes(output[-OUTPUT_BYTES:]).decode(errors="ignore").splitlines()]


def _unlabelled(line: str) -> str:
    """Return a line, stripped and without a host's label such as `stdout: `; "" if it is too long for a message."""
    line = line.strip()
    if line.startswith(_HOSTS_LABELS):
        line = line.partition(": ")[2].strip()
    return line if len(line) <= _LONGEST_LINE_CHARACTERS else ""


def _marked_errors(lines: list[str]) -> list[str]:
    """Return the output lines that are in a known compiler, test or shell error format, in order.

    Chained exceptions become one item: "<cause>; then <error>".
    """
    found: list[str] = []
    has_cause = False
    for at, line in enumerate(lines):
        if line.removeprefix("E ").lstrip().startswith(_CHAINED_ERROR_OPENINGS):
            has_cause = bool(found)
        elif (error := _marked_error(lines, at)) and not _is_summary(error):
            found.append(f"{found.pop()}; then {error}" if has_cause else error)
            has_cause = False
    if any(line.startswith("E  ") for line in lines):  # pytest also shows the code, and what the test printed
        return [error for error in found if error.startswith("E  ")] or found
    return found


def _marked_error(lines: list[str], at: int) -> str:
    """Return the error message that starts at `lines[at]`; "" if it is in no known compiler, test or shell format."""
    line = lines[at]
    if ":" not in line and not line.startswith(("E  ", "npm ", "ERROR")):
        return ""
    if line.startswith("E  "):
        return _pytest_error(lines, at)
    if line.startswith(("npm error", "npm ERR!")):
        return _npm_error(lines, at)
    if line.startswith(("FAILED ", "ERROR ")) and line.split()[1].partition("::")[0].endswith(".py"):
        return "" if line.endswith("...") else line.partition(" - ")[2]
    if line.startswith("thread '") and " panicked at " in line:
        return "".join(lines[at + 1 : at + 2]) if line.endswith(":") else line.partition(" panicked at ")[2]
    place, dash, rest = line.partition(" - error ")
    if dash and _is_file_position(place):
        return f"{place}: error {rest}"
    message = message_of(line)
    if message.lower().startswith(_ASIDES) or message.startswith("*** [") or line.endswith((";", "{", ",")):
        return ""
    place, _, after_place = line.partition(": ")
    if "_test.go:" in place and place.count(":") == 1:  # what a Go test logs has this form too
        is_marked = _has_error_phrase(message)
    else:
        is_placed = message != line and " " in message
        is_marked = is_placed or _has_error_label(message) or after_place.startswith("error: ")
    return _with_its_subject(lines, at) if is_marked else ""


def _pytest_error(lines: list[str], at: int) -> str:
    """Return `lines[at]`, one of pytest's `E   ...` lines, if it states the error; otherwise "".

    That is the first line of an `E` block, unless it is only a file location, or the first to name the exception.
    """
    if not _continues_pytest_error(lines, at):
        return "" if _is_pytest_location(lines[at]) else lines[at]
    previous = lines[at - 1]
    if _continues_pytest_error(lines, at - 1):
        is_named_already = _has_error_label(previous[1:].strip())
    else:
        is_named_already = not _is_pytest_location(previous)
    return lines[at] if _has_error_label(lines[at][1:].strip()) and not is_named_already else ""


def _continues_pytest_error(lines: list[str], at: int) -> bool:
    """Return whether the line at index `at` follows one of pytest's `E` lines."""
    return at > 0 and lines[at - 1].startswith("E  ")


def _is_pytest_location(line: str) -> bool:
    """Return whether one of pytest's `E` lines only names a file, as the first line of a syntax error does."""
    return line[1:].lstrip().startswith('File "')


def _npm_error(lines: list[str], at: int) -> str:
    """Return `lines[at]` if it is npm's first error message, or else "". The rest is advice common to many errors."""

    def is_message(line: str) -> bool:
        """Return whether a line of npm's errors is a message, and not a field such as `code` or `path`."""
        words = line.split()
        return line.startswith(("npm error", "npm ERR!")) and len(words) > 3 and words[2] not in _NPM_FIELDS

    return lines[at] if is_message(lines[at]) and not any(map(is_message, reversed(lines[:at]))) else ""


def _with_its_subject(lines: list[str], at: int) -> str:
    """Return the error line `lines[at]`, adding the missing detail from a later line if there is one.

    For example, `cannot find symbol` followed by `symbol: class Foo` gives `cannot find symbol: class Foo`.
    """
    line = lines[at]
    after = lines[at + 1 : at + 1 + _SYMBOL_REACH_LINES]
    if line.endswith(":"):
        return " ".join([line, *after[:1]])
    if symbol := next((each for each in after if each.startswith("symbol:")), ""):
        return f"{line}: {' '.join(symbol.split()[1:])}"
    if line.startswith("error") and "`" not in line and after and after[0].startswith("--> "):
        label = next((each.rpartition("^ ")[2] for each in after if "^ " in each), "")
        return f"{line}: {label}" if label else line
    return line


def _has_error_label(message: str) -> bool:
    """Return whether a message opens with a label such as `error[E0432]:`, `fatal error:`, `ERROR` or `KeyError:`."""
    label, colon, _ = message.partition(": ")
    words = label.partition("[")[0].lower().split()
    is_labelled = bool(colon) and 0 < len(words) <= 2 and any(word.endswith(_ERROR_LABELS) for word in words)
    return is_labelled or message.startswith("ERROR ")


def _is_file_position(text: str) -> bool:
    """Return whether a text is a file's name with a position: `a.c:3:9`, `a.ts(3,9)` or `a.c:(.text+0x1a)`."""
    name, _, position = text.replace("(", ":", 1).partition(":")
    if " " in text or not name or name[0].isdigit():
        return False
    is_line_and_column = bool(position) and not position.strip("0123456789:,)")
    return is_line_and_column or position.startswith(":.")


def _has_error_phrase(line: str) -> bool:
    """Return whether a line has a phrase that is typical of errors, such as "cannot" or "not found"."""
    return any(map(line.lower().__contains__, _ERROR_PHRASES))


def _is_summary(line: str) -> bool:
    """Return whether an output line only sums up a failure, heads other errors, or logs something that is no error."""
    return any(map(line.lower().__contains__, _SUMMARY_PHRASES)) or any(map(line.__contains__, _NO_ERROR_MARKS))


def _reads_like_error(line: str) -> bool:
    """Return whether an output line has an error's wording, and is not a summary, a warning or quoted code."""
    lower = message_of(line).lower()
    if not _has_error_phrase(lower) or (lower.startswith(_SUMMARY_OPENINGS) and not lower.startswith("failed to")):
        return False
    if line.startswith("ERROR "):  # unmarked, it is pytest's summary, cut to the width of a terminal
        return False
    is_code = line.endswith((";", "{", ",")) or line.partition("|")[0].strip().isdigit()
    return not is_code and not lower.startswith("*** [") and not _is_summary(line)


def _signature_of(line: str, least_words: int) -> str:
    """Return a hash of an error line that ignores positions, numbers and ids, so that a repeat has the same hash.

    Return "" if the line has fewer than `least_words` distinctive words; generic failure words do not count.
    """
    message = message_of(line).removeprefix("E  ").replace("npm ERR!", "npm error")
    if message.endswith("first defined here"):  # the linker names a second place
        message = message.rpartition("; ")[0] or message
    for tail in _TAILS:
        message = message.partition(tail)[0]
    kept = _stable_words(message)
    particular = {word.lower() for word in kept if word.strip("#!-+:.0123456789") and not word.startswith(("TS", "E0"))}
    return short_hash("error", *kept) if len(particular - _GENERIC_FAILURE_WORDS) >= least_words else ""


def _stable_words(message: str) -> list[str]:
    """Split an error message into words, replacing each series of numbers, ids or file positions with one "#"."""
    kept: list[str] = []
    connects = "connect" in message.lower() or "refused" in message.lower()
    for each in message.translate(_PUNCTUATION).split():
        word = each.rstrip(".:")
        port = word.rpartition(":")[2]
        if connects and port.isdecimal() and 1 < len(port) < 6 and int(port) < _FIRST_EPHEMERAL_PORT:
            word = port  # it names the service
        elif "/" in word and not _is_file_position(word):
            word = _stable_path(word)
        elif _varies(word) and not (word.isdigit() and kept and kept[-1].lower() in _KEPT_AFTER):
            word = "#"
        if word and (word != "#" or kept[-1:] not in ([], ["#"])):
            kept.append(word)
    return kept


def _stable_path(path: str) -> str:
    """Normalize a path for comparing errors between checkouts: `/home/me/src/app.py` becomes `src/app.py`.

    An absolute path keeps at most its last two components. A component that is a number or an id becomes "#".
    """
    steps = [step for step in path.split("/") if step.strip(".~")]
    if path.startswith("/"):
        steps = steps[-1:] if path.startswith(_TEMPORARY_FOLDERS) and len(steps) < 4 else steps[-2:]
    return "/".join("#" if _varies(step) else step for step in steps)


def _varies(word: str) -> bool:
    """Return whether a word is a number, an address, an id or a file position, and so may differ between runs.

    A name such as `boto3` or `0042_users.sql` is none of these.
    """
    digits = sum(map(str.isdigit, word))
    letters = sum(map(str.isalpha, word))
    is_id = len(word) >= 7 and not word.removeprefix("0x").strip("0123456789abcdef-")
    is_number = word[:1].isdigit() and letters <= 4
    return bool(digits) and (is_id or is_number or not letters or digits > 5 or _is_file_position(word))
