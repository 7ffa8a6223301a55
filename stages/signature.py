"""What an error is known by, wherever it turns up. Hooks run this, so it uses no regular expression."""

from __future__ import annotations

from membrick.stages.identity import short_hash
from membrick.stages.text import without_escapes

OUTPUT_BYTES = 16_384  # that are read, from the end
MOST_ERRORS = 3  # of one output

_LONGEST_LINE = 600
_FIRST_PASSING_PORT = 32_768
_LEAST_UNMARKED_WORDS = 2
_SYMBOL_REACH = 4  # lines


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


_HOSTS_LABELS = ("stdout: ", "stderr: ", "Output: ", "output: ", "llmContent: ")
_ERROR_LABELS = ("error", "exception", "fatal", "panic")
_REPORTERS = _phrases("bash, sh, zsh, dash, make, gmake, ld, cc1, go, env, (eval)")
_ASIDES = ("warning", "note:", "hint:", "help:", "info:", "warn ", "in function")
_NPM_FIELDS = _phrases("code, errno, syscall, path, command, workspace, location, cwd, signal")
_SIGNS = _phrases(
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
_CHAINS = ("During handling of the above", "The above exception was the direct cause")
# What follows these tells where the error arose, or guesses at a cure.
_TAILS = (" imported from ", ", needed by ", ". Did you mean", "; did you mean", "' from '", "' (/", " [recovered")
# The words of failures that have a new cause each time. A signature needs others.
_ANY_FAILURE = frozenset(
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
_TEMPORARY = ("/tmp/", "/var/folders/", "/private/")
_PUNCTUATION = str.maketrans(dict.fromkeys("'\"`‘’“”()[]{}<>,;=|*", " "))


def signatures(output: bytes, most: int = MOST_ERRORS) -> list[tuple[str, str]]:
    """The errors of an output: for each, a hash that leaves out places, numbers and ids, and the line itself.

    They are the first lines that the tool marks as errors. If it marks none, the last line that reads like one.
    """
    lines = _lines_of(output)
    if marked := _marked_errors(lines):
        found = {key: line for line in reversed(marked) if (key := _key(line, 1))}
        return sorted(found.items(), key=lambda error: marked.index(error[1]))[:most]
    for line in filter(_reads_like_error, reversed(lines)):
        if key := _key(line, _LEAST_UNMARKED_WORDS):
            return [(key, line)]
    return []


def message_of(line: str) -> str:
    """An error's line without the place where it arose, and without the shell or build tool that reports it."""
    first, colon, rest = line.partition(": ")
    if not colon:
        return line
    if rest.startswith("line ") or rest.partition(": ")[0].isdigit():
        return rest.partition(": ")[2] or line
    is_reporter = first.rpartition("/")[2].partition("[")[0].partition(":")[0] in _REPORTERS
    return message_of(rest) if is_reporter or _is_place(first) else line


def file_key(path: str) -> str:
    """The hash by which a noted file is looked up."""
    return short_hash("file", path)


def file_keys(path: str) -> list[str]:
    """The keys of a path and of each tail of it, since a note may name a file by any of them."""
    steps = path.split("/")
    return [file_key("/".join(steps[start:])) for start in range(len(steps))]


def _lines_of(output: bytes) -> list[str]:
    return [_unlabelled(line) for line in without_escapes(output[-OUTPUT_BYTES:]).decode(errors="ignore").splitlines()]


def _unlabelled(line: str) -> str:
    """A line without the label that a host puts before an output; "" for one too long to be a message."""
    line = line.strip()
    if line.startswith(_HOSTS_LABELS):
        line = line.partition(": ")[2].strip()
    return line if len(line) <= _LONGEST_LINE else ""


def _marked_errors(lines: list[str]) -> list[str]:
    """The lines that the tool marks as errors. One that another error caused is joined to its cause."""
    found: list[str] = []
    has_cause = False
    for at, line in enumerate(lines):
        if line.removeprefix("E ").lstrip().startswith(_CHAINS):
            has_cause = bool(found)
        elif (error := _marked_error(lines, at)) and not _is_summary(error):
            found.append(f"{found.pop()}; then {error}" if has_cause else error)
            has_cause = False
    if any(line.startswith("E  ") for line in lines):  # pytest also shows the code, and what the test printed
        return [error for error in found if error.startswith("E  ")] or found
    return found


def _marked_error(lines: list[str], at: int) -> str:
    """The error that starts at this line, if the line has a tool's mark of one."""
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
    if dash and _is_place(place):
        return f"{place}: error {rest}"
    message = message_of(line)
    if message.lower().startswith(_ASIDES) or message.startswith("*** [") or line.endswith((";", "{", ",")):
        return ""
    place, _, after_place = line.partition(": ")
    if "_test.go:" in place and place.count(":") == 1:  # what a Go test logs has this form too
        is_marked = _has_sign(message)
    else:
        is_placed = message != line and " " in message
        is_marked = is_placed or _has_error_label(message) or after_place.startswith("error: ")
    return _with_its_subject(lines, at) if is_marked else ""


def _pytest_error(lines: list[str], at: int) -> str:
    """Of a run of `E` lines, the one that names the exception."""
    if at and lines[at - 1].startswith("E  "):
        return lines[at] if _has_error_label(lines[at][1:].strip()) and not _pytest_error(lines, at - 1) else ""
    return "" if lines[at][1:].lstrip().startswith('File "') else lines[at]


def _npm_error(lines: list[str], at: int) -> str:
    """The first of npm's lines that is a message. The rest is advice, the same for many errors."""

    def is_message(line: str) -> bool:
        words = line.split()
        return line.startswith(("npm error", "npm ERR!")) and len(words) > 3 and words[2] not in _NPM_FIELDS

    return lines[at] if is_message(lines[at]) and not any(map(is_message, reversed(lines[:at]))) else ""


def _with_its_subject(lines: list[str], at: int) -> str:
    """An error's line, and the later one that says what it is about where the line itself does not."""
    line = lines[at]
    after = lines[at + 1 : at + 1 + _SYMBOL_REACH]
    if line.endswith(":"):
        return " ".join([line, *after[:1]])
    if symbol := next((each for each in after if each.startswith("symbol:")), ""):
        return f"{line}: {' '.join(symbol.split()[1:])}"
    if line.startswith("error") and "`" not in line and after and after[0].startswith("--> "):
        label = next((each.rpartition("^ ")[2] for each in after if "^ " in each), "")
        return f"{line}: {label}" if label else line
    return line


def _has_error_label(message: str) -> bool:
    """Whether it opens as `error:`, `error[E0432]:`, `fatal error:`, `ERROR`, `KeyError:` or `error TS2304:` do."""
    label, colon, _ = message.partition(": ")
    words = label.partition("[")[0].lower().split()
    is_labelled = bool(colon) and 0 < len(words) <= 2 and any(word.endswith(_ERROR_LABELS) for word in words)
    return is_labelled or message.startswith("ERROR ")


def _is_place(text: str) -> bool:
    """Whether it is a file with a position: `a.c:3:9`, `a.ts(3,9)` or `a.c:(.text+0x1a)`."""
    name, _, position = text.replace("(", ":", 1).partition(":")
    if " " in text or not name or name[0].isdigit():
        return False
    return position.startswith(":.") or position.strip("0123456789:,)") == "" != position


def _has_sign(line: str) -> bool:
    return any(map(line.lower().__contains__, _SIGNS))


def _is_summary(line: str) -> bool:
    """Whether it only sums up, heads other errors, or is a program's log of something that went well."""
    return any(map(line.lower().__contains__, _SUMMARY_PHRASES)) or any(map(line.__contains__, _NO_ERROR_MARKS))


def _reads_like_error(line: str) -> bool:
    lower = message_of(line).lower()
    if not _has_sign(lower) or (lower.startswith(_SUMMARY_OPENINGS) and not lower.startswith("failed to")):
        return False
    if line.startswith("ERROR "):  # unmarked, it is pytest's summary, cut to the width of a terminal
        return False
    is_code = line.endswith((";", "{", ",")) or line.partition("|")[0].strip().isdigit()
    return not is_code and not lower.startswith("*** [") and not _is_summary(line)


def _key(line: str, least_words: int) -> str:
    """The hash of an error's line; "" if it has too few words that are particular to it."""
    message = message_of(line).removeprefix("E  ").replace("npm ERR!", "npm error")
    if message.endswith("first defined here"):  # the linker names a second place
        message = message.rpartition("; ")[0] or message
    for tail in _TAILS:
        message = message.partition(tail)[0]
    kept = _masked(message)
    particular = {word.lower() for word in kept if word.strip("#!-+:.0123456789") and not word.startswith(("TS", "E0"))}
    return short_hash("error", *kept) if len(particular - _ANY_FAILURE) >= least_words else ""


def _masked(message: str) -> list[str]:
    """A message's words, with one # for each run of those that change from one time to the next."""
    kept: list[str] = []
    connects = "connect" in message.lower() or "refused" in message.lower()
    for each in message.translate(_PUNCTUATION).split():
        word = each.rstrip(".:")
        port = word.rpartition(":")[2]
        if connects and port.isdecimal() and 1 < len(port) < 6 and int(port) < _FIRST_PASSING_PORT:
            word = port  # it names the service
        elif "/" in word and not _is_place(word):
            word = _lasting_path(word)
        elif _varies(word) and not (word.isdigit() and kept and kept[-1].lower() in _KEPT_AFTER):
            word = "#"
        if word and (word != "#" or kept[-1:] not in ([], ["#"])):
            kept.append(word)
    return kept


def _lasting_path(path: str) -> str:
    """As much of a path as is the same from another folder or another checkout."""
    steps = [step for step in path.split("/") if step.strip(".~")]
    if path.startswith("/"):
        steps = steps[-1:] if path.startswith(_TEMPORARY) and len(steps) < 4 else steps[-2:]
    return "/".join("#" if _varies(step) else step for step in steps)


def _varies(word: str) -> bool:
    """Whether it is a number, an address, an id or a place. A name such as `boto3` or `0042_users.sql` is not."""
    digits = sum(map(str.isdigit, word))
    letters = sum(map(str.isalpha, word))
    is_id = len(word) >= 7 and not word.removeprefix("0x").strip("0123456789abcdef-")
    is_number = word[:1].isdigit() and letters <= 4
    return bool(digits) and (is_id or is_number or not letters or digits > 5 or _is_place(word))
