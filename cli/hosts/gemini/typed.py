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
    """The command that was expanded into this prompt; "" if none was, or if that cannot be told."""
    return _from_log(payload) or _from_templates(prompt, as_text(payload.get("cwd")))


def _from_log(payload: Payload) -> str:
    """The command that the terminal interface has just logged. `gemini -p` keeps no log."""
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
    waited = (times.parse(payload.get("timestamp")) or 0) - (times.parse(last.get("timestamp")) or 0)
    is_this_prompt = last.get("sessionId") == payload.get("session_id") and 0 <= waited < _LOGGED_WITHIN_MS
    said = as_text(last.get("message"))
    return said if is_this_prompt and said.startswith("/") else ""


def _from_templates(prompt: str, project: str) -> str:
    """The command, of the project's, the user's or an extension's, whose template gives this prompt."""
    own = os.path.expanduser(f"{os.environ.get('GEMINI_CLI_HOME') or '~'}/.gemini")
    extensions = [f"{own}/extensions/{name}" for name in disk.names(f"{own}/extensions")]
    for folder in (f"{each}/commands" for each in (f"{project}/.gemini", own, *extensions)):
        for path in rule_files.below(folder, ".toml"):
            name = "/" + os.path.relpath(path, folder).removesuffix(".toml").replace("/", ":")
            if (arguments := _arguments(_template(path), prompt, name)) is not None:
                return f"{name} {arguments}".rstrip()
    return ""


def _template(path: str) -> str:
    import tomllib

    try:
        data = disk.read(path) if os.path.isfile(path) else None
        return as_text(tomllib.loads((data or b"").decode("utf-8-sig")).get("prompt"))
    except (OSError, ValueError, RecursionError):
        return ""


def _arguments(template: str, prompt: str, name: str) -> str | None:
    """The arguments with which a template gives this prompt. None if it cannot give it."""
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
