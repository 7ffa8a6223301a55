"""Finding the /command that was typed, since Gemini CLI gives its hooks only the expansion."""

from __future__ import annotations

import os

from membrick.cli.protocols import rule_files
from membrick.cli.protocols.fields import Payload, as_dict, as_text, unpacked
from membrick.config.base import disk, times

_ARGUMENTS = "{{args}}"
_LEAST_FIXED_CHARACTERS = 16  # of a template; fewer may be the person's own words by chance
_LOG_TAIL_BYTES = 1 << 14
_LOGGED_WITHIN_MS = 10_000


def command(prompt: str, payload: Payload) -> str:
    """Return the typed "/command arguments" that Gemini expanded into this prompt; "" if none, or if it is unknown."""
    return _from_log(payload) or _from_templates(prompt, as_text(payload.get("cwd")))


def _from_log(payload: Payload) -> str:
    """Return the /command that Gemini's `logs.json` shows was just typed in this session, or "".

    Only the terminal interface keeps that log: `gemini -p` does not.
    """
    chats = os.path.dirname(as_text(payload.get("transcript_path")))
    log = f"{os.path.dirname(chats)}/logs.json"
    if not (chats and os.path.isfile(log)):
        return ""
    try:
        with open(log, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            tail = file.read().decode(errors="replace")
    except OSError:
        return ""
    last = as_dict(unpacked("{" + tail.rpartition("\n  {")[2].rstrip().removesuffix("]")))
    waited_ms = (times.parse(payload.get("timestamp")) or 0) - (times.parse(last.get("timestamp")) or 0)
    is_this_prompt = last.get("sessionId") == payload.get("session_id") and 0 <= waited_ms < _LOGGED_WITHIN_MS
    text = as_text(last.get("message"))
    return text if is_this_prompt and text.startswith("/") else ""


def _from_templates(prompt: str, project: str) -> str:
    """Return "/name arguments" for the custom command whose template expands to this prompt, or "" if none does.

    The commands of the project, the user and the extensions are tried in that order.
    """
    gemini_folder = os.path.expanduser(f"{os.environ.get('GEMINI_CLI_HOME') or '~'}/.gemini")
    extensions = [f"{gemini_folder}/extensions/{name}" for name in disk.names(f"{gemini_folder}/extensions")]
    for folder in (f"{each}/commands" for each in (f"{project}/.gemini", gemini_folder, *extensions)):
        for path in rule_files.below(folder, ".toml"):
            name = "/" + os.path.relpath(path, folder).removesuffix(".toml").replace("/", ":")
            if (arguments := _match_template(_read_template(path), prompt, name)) is not None:
                return f"{name} {arguments}".rstrip()
    return ""


def _read_template(path: str) -> str:
    """Return the prompt template in a custom command's TOML file, or "" if the file cannot be read."""
    import tomllib

    try:
        data = disk.read(path) if os.path.isfile(path) else None
        return as_text(tomllib.loads((data or b"").decode("utf-8-sig")).get("prompt"))
    except (OSError, ValueError, RecursionError):
        return ""


def _match_template(template: str, prompt: str, name: str) -> str | None:
    """Recover the arguments of the custom command `name` by matching its expanded `prompt` against its `template`.

    For example, `{{args}}` in the template matches the arguments. Return None if the prompt does not match, or the
    template has too little fixed text for a reliable match.
    """
    import re

    pieces = re.split(r"(\{\{args\}\}|[!@]\{(?:[^{}]|\{\{args\}\}|\{[^{}]*\})*+\})", template.strip())
    if len("".join(pieces[::2])) < _LEAST_FIXED_CHARACTERS:
        return None
    rest = prompt.strip()
    arguments = ""
    if _ARGUMENTS not in template and f"\n\n{name} " in rest:  # then the typed line is appended
        rest, _, arguments = rest.rpartition(f"\n\n{name} ")
    first, *later = (piece.strip() for piece in pieces[::2])
    if not rest.startswith(first):
        return None
    rest = rest.removeprefix(first).rstrip()
    for number, (gap, fixed) in enumerate(zip(pieces[1::2], later, strict=True), 1):
        at = rest.rfind(fixed) if number == len(later) else rest.find(fixed)
        if at < 0:
            return None
        if gap == _ARGUMENTS:
            arguments = arguments or rest[:at].strip()
        rest = rest[at + len(fixed) :]
    return None if rest else arguments
