"""Secrets on a command line: the value that a command stores, and the password that it logs in with."""

from __future__ import annotations

import re
from itertools import pairwise

from membrick.stages.redact import signs
from membrick.stages.redact.clues import shapes, values
from membrick.stages.redact.context import shell
from membrick.stages.redact.context.prefilter import SECRETS, STORES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from membrick.stages.redact.context.shell import Command, Word
    from membrick.stages.redact.span import Span

_VALUE_OPTIONS = re.compile(
    rb"-[bvw]|--?(?:body|data|text|plaintext|payload|string|content|secret-(?:string|binary|data)|(?:\w+-)?value)", re.I
)
_PAIR_OPTIONS = (b"--from-literal", b"--literal", b"--secrets", b"--secret", b"--set", b"--env")
_SWITCHES = (b"--secret", b"--sensitive", b"--secure", b"--masked", b"--force", b"--overwrite", b"--")
_SECRET_TYPES = (b"generic", b"tls", b"docker-registry")
_SUBCOMMAND = re.compile(rb"-{0,2}[A-Za-z]+(?:[:_-][A-Za-z]+){0,4}")
_PROSE_OR_CODE = (b"the", b"is", b"of", b"for", b"with", b"in", b"=")
_READS_PASSWORD = tuple(
    b"chpasswd passwd smbpasswd kinit --stdin --password-stdin --passphrase-fd --with-token".split()
)
# Sudo's options up to the -S by which it reads the password. Any later one is another program's.
_SUDO_READS = re.compile(rb"\bsudo(?: -[ugp] \S*| -\S+){0,8}? -[A-Za-z]{0,4}S")

_USER_OPTIONS = (b"-u", b"-U", b"-l", b"-D", b"--user", b"--username", b"--login", b"-user", b"-username")
_PASSWORD_OPTIONS = (b"-p", b"-P", b"-w", b"-W")
# Their -p is a port, a project, a process or a switch, whoever the user is.
_NO_PASSWORD = frozenset(
    b"docker podman compose git ssh scp rsync ps journalctl systemctl mkdir psql pytest cargo".split()
)
# Programs that take a password without a user, and the option that holds it.
_FAMILIES = (
    (re.compile(rb"ldap[a-z]+|ds(?:conf|idm)"), (b"-w",)),
    (re.compile(rb"ldappasswd"), (b"-s", b"-a")),
    (re.compile(rb"slappasswd"), (b"-s",)),
    (re.compile(rb"(?:un)?zip(?:cloak)?"), (b"-P",)),
    (re.compile(rb"7z[arz]?|(?:un)?rar"), (b"-p",)),
    (re.compile(rb"ssh-keygen(?:\.exe)?"), (b"-N", b"-P")),
)
# Programs that take a password as an operand: the words that lead up to the operands, and its position there.
_BY_POSITION = (
    (re.compile(rb"rabbitmqctl(?:\.bat)?"), (b"add_user", b"change_password", b"authenticate_user"), 2),
    (re.compile(rb"mc(?:li|\.exe)?"), (b"alias set", b"config host add"), 4),
    (re.compile(rb"mc(?:li|\.exe)?"), (b"admin user add",), 3),
    (re.compile(rb"mosquitto_passwd"), (b"-b",), 3),
    (re.compile(rb"mysqladmin"), (b"password",), 1),
    (re.compile(rb"wpa_passphrase"), (b"wpa_passphrase",), 2),
    (re.compile(rb"grafana(?:-cli)?"), (b"reset-admin-password",), 1),
)
_OPTIONS_AMONG_OPERANDS = (b"--api", b"--path", b"-n", b"--node")  # each takes a value
_LONE_VALUE = re.compile(rb"(?m)^(?:\w+=)?(\S+)$")
_LONGEST_LINE_BYTES = 32768


def find_in_commands(text: bytes) -> Iterator[Span]:
    """Yield the span of each secret that a shell command in the text stores or logs in with."""
    text = shell.in_one_line(text)
    lower = text.lower()
    for start, end in signs.lines_with_any(lower, (*signs.OF_LOGINS, *signs.OF_STORING)):
        if end - start > _LONGEST_LINE_BYTES or lower.count(b" ", start, end) < 2:
            continue
        for command in shell.commands(text, start, end):
            for kind, words in (("secret", _stored_secrets(command)), ("password", _login_passwords(command))):
                yield from ((word.start, word.start + len(word.text), kind) for word in words)
            if command.here_document and _storing_verb_index(command.words):
                yield from _find_in_here_document(text, end, command.here_document)


def _find_in_here_document(text: bytes, start: int, delimiter: bytes) -> Iterator[Span]:
    """Yield the span of each password-like value, alone or after `NAME=`, in the here-document at offset `start`."""
    end = text.find(b"\n" + delimiter, start, start + _LONGEST_LINE_BYTES)
    for line in _LONE_VALUE.finditer(text, start, max(start, end)):
        if shapes.could_be_password(line[1]):
            yield *line.span(1), "secret"


def _stored_secrets(command: Command) -> Iterator[Word]:
    """Yield the words of a command that are the secret which it stores, as in `gh secret set NAME --body VALUE`."""
    verb = _storing_verb_index(command.words)
    if verb is None:
        return
    taken = set()  # where the options' values start
    for option, value in command.options():
        if option not in _SWITCHES:
            taken.add(value.start)
        if _VALUE_OPTIONS.fullmatch(option) and (len(option) > 2 or shapes.could_be_password(value.text)):
            yield from _unless_reference(value)
        elif option in _PAIR_OPTIONS and b"=" in value.text:
            yield from _if_password(value.after(value.text.index(b"=") + 1))
    arguments = [word for word in command.words[verb + 1 :] if word.start not in taken and word.text[:1] != b"-"]
    pairs = [word for word in arguments if re.match(rb"[\w.:\[\]-]{1,80}=[^=]", word.text)]
    for word in pairs:
        yield from _if_password(word.after(word.text.index(b"=") + 1))
    fed = list(_piped_secrets(command))
    yield from fed
    operands = [word for word in arguments if word.text not in SECRETS and word.text not in _SECRET_TYPES]
    # A lone operand is the secret's name, except after a verb such as `encrypt_string`.
    is_named = len(operands) >= 2 or b"string" in _subcommand_parts(command.words[verb])
    if operands and is_named and not (pairs or fed or command.reads_file):
        yield from _if_password(operands[-1])


def _storing_verb_index(words: list[Word]) -> int | None:
    """Return the index of the verb, such as `set`, in a command that stores a secret; None for any other command."""
    said = [_subcommand_parts(word) for word in words]
    verbs = (index for index, parts in enumerate(said) if parts & STORES and words[index].text[:1] != b"-")
    verb = next(verbs, None)
    if not verb or _is_prose(words):  # at index 0 stands the program
        return None
    return verb if any(parts & SECRETS for parts in said) else None


def _subcommand_parts(word: Word) -> set[bytes]:
    """Split a subcommand or an option into lower-case words: `secrets:set` gives `secrets` and `set`.

    Return an empty set for any other word, including a NAME in capitals.
    """
    text = word.text.rpartition(b"=")[2] if word.text.startswith(b"--type=") else word.text
    return set(re.split(rb"[:_-]", text.lower())) if _SUBCOMMAND.fullmatch(text) and not text.isupper() else set()


def _piped_secrets(command: Command) -> Iterator[Word]:
    """Yield the word that `echo`, `printf` or `<<<` feeds to a command, unless it is a variable or a placeholder."""
    source = command.piped_from
    if source and source.piped_from and any(word.text in (b"base64", b"tr") for word in source.words[:1]):
        source = source.piped_from
    if command.here_string:
        yield from _unless_reference(command.here_string)
    elif source and any(word.text in (b"echo", b"printf") for word in source.words[:-1]):
        yield from _unless_reference(source.words[-1])


def _login_passwords(command: Command) -> Iterator[Word]:
    """Yield the words of a command that are passwords: in an option such as `-p`, as an operand, or piped in."""
    programs = {word.text.rpartition(b"/")[2] for word in command.words}
    options = list(command.options())
    for family, held_by in _FAMILIES:
        if any(map(family.fullmatch, programs)):
            yield from (word for option, value in options if option in held_by for word in _unless_reference(value))
    if b"htpasswd" in programs and any(re.fullmatch(rb"-[a-zA-Z]*b[a-zA-Z]*", word.text) for word in command.words):
        yield from _unless_reference(command.words[-1])
    for word, following in pairwise(command.words):
        if word.text == b"unseal" or (word.text.startswith(b"//") and b"smbclient" in programs):
            yield from _if_password(following)
    yield from _passwords_by_position(command, programs)
    if not programs.isdisjoint(_READS_PASSWORD) or _SUDO_READS.search(b" ".join(word.text for word in command.words)):
        yield from _piped_secrets(command)
    users = [value for option, value in options if option in _USER_OPTIONS]
    if not users:
        return
    for user in users:
        if joined := re.match(rb"[\w.@/\\-]*[%,]", user.text):  # smbclient's and lftp's
            yield from _if_password(user.after(joined.end()))
    for option, value in options:
        if option not in _PASSWORD_OPTIONS:
            continue
        if programs.isdisjoint(_NO_PASSWORD) or shapes.has_symbols(value.text) or _is_mixed_noise(value.text):
            yield from _if_password(value)


def _passwords_by_position(command: Command, programs: set[bytes]) -> Iterator[Word]:
    """Yield the password of a command that takes it as an operand, as `rabbitmqctl add_user NAME PASSWORD` does.

    `programs` has each of the command's words without its folder.
    """
    for family, subcommands, position in _BY_POSITION:
        if any(map(family.fullmatch, programs)) and not _is_prose(command.words):
            for subcommand in subcommands:
                for word in _operands_after(subcommand.split(), command.words)[position - 1 : position]:
                    yield from _unless_reference(word)


def _operands_after(subcommand: list[bytes], words: list[Word]) -> list[Word]:
    """Return the words that follow `subcommand` in a command and are no options; none if the command lacks it."""
    said = [word.text for word in words]
    ends = range(len(subcommand), len(words))
    end = next((end for end in ends if said[end - len(subcommand) : end] == subcommand), len(words))
    return [
        word
        for before, word in pairwise(words[end - 1 :])
        if (word.quoted or not word.text.startswith(b"-")) and before.text not in _OPTIONS_AMONG_OPERANDS
    ]


def _is_prose(words: list[Word]) -> bool:
    """Return whether a would-be command is prose or code, since it has a word such as "the", "is" or "="."""
    return any(word.text in _PROSE_OR_CODE for word in words)


def _is_mixed_noise(text: bytes) -> bool:
    """Return whether a value looks machine-made, has 10 bytes or more, and is not all in lower case."""
    return not text.islower() and shapes.is_random(text, 10)


def _if_password(word: Word) -> Iterator[Word]:
    """Yield the word if it could be a password, or else nothing."""
    if shapes.could_be_password(word.text):
        yield word


def _unless_reference(word: Word) -> Iterator[Word]:
    """Yield the word unless it is a variable, a file, a placeholder or an everyday word, and so not the secret."""
    is_name = word.text.isupper() and values.is_identifier(word.text)
    refers = word.text.startswith((b"@", b"file:", b"fileb:", b"<", b"%s", b"\\")) or re.fullmatch(rb"\$\w+", word.text)
    if not (is_name or refers or values.is_placeholder(word.text) or word.text.lower() in values.COMMON):
        yield word
