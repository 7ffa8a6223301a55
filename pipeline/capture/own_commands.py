"""Recognising a shell line that only runs Membrick, whose output must not be captured again."""

from __future__ import annotations

import os
import shlex

_READ_CHARACTERS = 16_000
_COMMAND_SEPARATORS = ";&|\n()"
_PRINTING_NOTHING_NEW = ("cd", "echo", "printf", "export", "source", ".", "true", "sleep")
# Programs that run the command among their arguments, and their verbs for that.
_LAUNCHERS = ("env", "time", "timeout", "nice", "exec", "sudo", "uv", "uvx", "pipx", "poetry", "run", "tool")
_TAKING_A_VALUE = ("--from", "--spec", "--with", "--project", "--directory", "--python")  # launchers' options


def prints_only_membrick_output(script: str) -> bool:
    """Return whether a shell script prints only Membrick's output, as `cd web && membrick search x | head` does."""
    steps = [step for step in _pipelines(script[:_READ_CHARACTERS]) if any(step)]
    programs = [[_program(words) for words in step] for step in steps]
    printing = [step for step in programs if len(step) > 1 or step[0] not in ("", *_PRINTING_NOTHING_NEW)]
    return bool(printing) and all("membrick" in step for step in printing)


def _pipelines(script: str) -> list[list[list[str]]]:
    """Split a shell script into pipelines, each a list of commands, each a list of words.

    Reading stops at a here-document, or at a quote that is never closed.
    """
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=f"{_COMMAND_SEPARATORS}<>")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    steps: list[list[list[str]]] = [[[]]]
    try:
        for word in lexer:
            if word == "<<":
                break
            if word in ("|", "|&", "|\n"):
                steps[-1].append([])
            elif word and not word.strip(_COMMAND_SEPARATORS):
                steps.append([[]])
            else:
                steps[-1][-1].append(word)
    except ValueError:
        pass
    return steps


def _program(words: list[str]) -> str:
    """Return the name of the program that a shell command runs, skipping variables, launchers and their options.

    It is "" for a comment, or for a command that only sets variables.
    """
    for before, word in zip(["", *words], words, strict=False):
        name = os.path.basename(word)
        is_launcher = name in _LAUNCHERS or name.startswith("python")
        is_option = word.startswith("-") or before in _TAKING_A_VALUE
        if not (is_launcher or is_option or "=" in word or word[:1].isdigit()):
            return "" if word.startswith("#") else name
    return words[0] if words and "=" not in words[0] else ""
