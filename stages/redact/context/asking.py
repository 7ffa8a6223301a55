"""Whether a tool call asks for a secret: in a subcommand, an option, or the name of what it reads."""

from __future__ import annotations

from membrick.stages.redact.clues import names

_SECRETS = frozenset(
    b"secret secrets password passwords passwd passphrase token tokens key credential credentials creds apikey keyring "
    b"keychain vault pass gopass lpass credstash sops decrypt decryption genkey privkey privatekey pw userlist".split()
)
# A command with one of these prints facts about a secret, and not the secret.
_ABOUT = frozenset(
    b"pubkey pubout public pub fingerprint thumbprint md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum "
    b"md5 cksum b2sum dgst pytest keyscan".split()
)
_OTHER_WORK = frozenset(b"cd wc stat find test export mkdir chmod cp mv make tox go cargo".split())
_CONTAINER_WORK = frozenset(b"run build buildx up".split())
_SHELL = frozenset(b"bash sh zsh /bin/bash /bin/sh /bin/zsh -c -lc sudo".split())
_PRINTS = frozenset(b"echo printf write-output write-host".split())
_FETCHES = frozenset(b"curl wget http https".split())
_LISTS = frozenset(b"list ls describe delete rm remove set put add".split())
_FACTS = frozenset(b"id ids kid arn name names uid version accessor".split())
_SELECTORS = (b"--query", b"--format", b"--field", b"-field", b"jsonpath", b"--jq", b"jq ", b"--template")
_SOURCE_FILES = tuple(
    b".py .pyi .go .js .jsx .ts .tsx .rs .java .kt .c .h .cpp .cs .rb .php .swift .md .rst .html .css .sum "
    b".lock".split()
)
_COMMAND_FIELDS = tuple(
    b"command commands cmd script args argv file_path path absolute_path filePath target_file".split()
)
_PUNCTUATION = bytes.maketrans(b"\"'`(),[]{}", b" " * 10)
_MOST_WORDS = 80  # more is a script or a document
_LONGEST_NAME_BYTES = 200
_BEFORE_A_HARMLESS_KEY = (b"cache", b"public", b"pub", b"primary", b"idempotency")


def asks_for_secret(call: bytes) -> bool:
    """Return whether a tool call asks for a secret, as `pass show x` does, so that its output may be one.

    `call` is the tool's input, flattened.
    """
    script = _commands_in(call).replace(b"\\\n", b" ")
    for separator in (b"&&", b"||", b";"):
        script = script.replace(separator, b"\n")
    return any(map(_pipeline_asks_for_secret, script.splitlines()))


def _commands_in(call: bytes) -> bytes:
    """Return the commands and paths in a tool call's input, without other fields.

    A field such as a description can speak of anything.
    """
    if call.startswith(b"{"):  # arguments that came as a JSON text
        call = call[1:].replace(b'", "', b'","').replace(b'","description', b"\ndescription").replace(b'":', b": ")
        call = call.lstrip(b'" \n')
    kept = []
    wanted = True
    for line in call.replace(b"\n  - ", b" ").splitlines():
        field, colon, value = line.partition(b":")
        if colon and value[:1] in (b" ", b"") and field.replace(b"_", b"").isalpha():
            wanted = field in _COMMAND_FIELDS
            line = value
        if wanted:
            kept.append(line)
    return b"\n".join(kept)


def _pipeline_asks_for_secret(pipeline: bytes) -> bool:
    """Return whether one shell pipeline would print a secret, and not only list, store or describe secrets."""
    words = [word for word in pipeline.replace(b"${", b"$").translate(_PUNCTUATION).split() if word not in _SHELL]
    if not words or len(words) > _MOST_WORDS or words[0] in _OTHER_WORK or b"wc" in words:
        return False
    arguments = _requested_words(words)
    said = {word for argument in arguments for word in names.words_of(argument[:_LONGEST_NAME_BYTES])}
    plain = {part for word in words if b"/" not in word for part in word.lower().split(b"-")}
    if b"git" in plain and said.isdisjoint((b"credential", b"config")):
        return False
    if not plain.isdisjoint(_ABOUT) or b".pub " in pipeline + b" ":
        return False
    if words[0] in (b"docker", b"podman") and not _CONTAINER_WORK.isdisjoint(words[1:3]):
        return False
    selected = _selected_field(pipeline)
    wants_value = selected == b"value" or selected in _SECRETS
    if selected in _FACTS:
        return False
    if b"keys" in plain:  # a store's keys are names, but a cloud account's are secrets
        return wants_value or not plain.isdisjoint((b"az", b"get", b"create", b"regenerate"))
    stores = b"create" in plain and b"secret" in plain
    if (stores or not plain.isdisjoint(_LISTS)) and not wants_value:
        return False
    is_user_list = {b"pgbouncer", b"txt"} <= said
    if said.isdisjoint(_SECRETS) and b"op://" not in pipeline and not is_user_list:
        return False
    return not (arguments and _names_something_harmless(arguments[-1]))


def _requested_words(words: list[bytes]) -> list[bytes]:
    """Return the words of a command that may name the thing it reads or prints; for a download, just the URLs.

    Source files and credentials passed to the command, as in `--token x`, are left out.
    """
    if words[0] in _FETCHES:
        return [word.partition(b"?")[0] for word in words if b"://" in word or (word.startswith(b"$") and b"/" in word)]
    prints = words[0].lower() in _PRINTS
    subjects = []
    for before, word, after in zip([b"", *words], words, [*words[1:], b"-"], strict=False):
        name, equals, value = word.partition(b"=")
        is_given = before == b"-i" or _is_credential_option(before) or bool(equals and name.isupper())
        is_given = is_given or (_is_credential_option(name) and (bool(value) or after[:1] not in b"-|"))
        is_variable = word.startswith(b"$") and b"/" not in word and not prints
        if not (is_given or is_variable or word.endswith(_SOURCE_FILES)):
            subjects.append(word)
    return subjects


def _is_credential_option(word: bytes) -> bool:
    """Return whether a word is a long option, with no `=`, whose value would be a key, token, password or file."""
    return word.startswith(b"--") and b"=" not in word and word.endswith((b"key", b"token", b"password", b"-file"))


def _selected_field(pipeline: bytes) -> bytes:
    """Return the last word of the field that a command picks with an option such as `--query`; empty if none."""
    for selector in _SELECTORS:
        picked = [word for word in pipeline.partition(selector)[2].split() if not word.startswith(b"-")]
        if picked and (words := names.words_of(picked[0][:_LONGEST_NAME_BYTES])):
            return words[-1]
    return b""


def _names_something_harmless(argument: bytes) -> bool:
    """Return whether an argument only sounds like a secret and names something harmless, as `$KMS_KEY_ID` does."""
    words = names.words_of(argument[:_LONGEST_NAME_BYTES])
    if len(words) < 2:
        return False
    before, last = words[-2:]
    if last == b"key" and before in _BEFORE_A_HARMLESS_KEY:
        return True
    return last in _FACTS and before in _SECRETS and not names.strength(argument)
