"""How this project is built, tested and linted: a part of the brief, and the answer to a prompt that asks."""

from __future__ import annotations

from membrick.pipeline.derived import commands
from membrick.pipeline.recall.render.block import Passage
from membrick.stages.printable import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.derived.commands import Usual
    from membrick.pipeline.recall.asker import Asker
    from membrick.pipeline.store.reader import StoreReader

_MOST_COMMANDS = 3
_LEAST_SESSIONS = 2  # for the brief; a command of one session may have been for that task alone
_LONGEST_QUESTION_CHARACTERS = 200
_ROLE = "commands that passed here"
_WORDS_FOR = {
    "test": frozenset("test tests testing tested suite specs".split()),
    "lint": frozenset("lint linter linters linting linted typecheck typechecker checks".split()),
    "build": frozenset("build built building compile compiled".split()),
}
_ASKING = frozenset("how command commands".split())
# A question with words beyond these is about something more particular.
_PLAIN_WORDS = frozenset(
    """how what whats which s is are was do does did can could should would i we you one to the a an this that our my
    it its they them of for in on with and or run runs ran running execute invoke use used get command commands way
    here again locally local all full whole unit project repo repository code codebase app thing things everything
    please remind tell show me usually normally right ok so hey hi quick question supposed check""".split()
)
_PUNCTUATION = str.maketrans(dict.fromkeys("?!.,;:'’`\"()/-", " "))


def for_brief(store: StoreReader, asker: Asker, rule_text: str) -> list[Passage]:
    """Return one passage with the project's usual test, lint and build commands, for the session-start summary.

    Commands already in `rule_text` (the text of the project's rules) are left out; return [] if none remains.
    """
    best = [each for kind in _WORDS_FOR for each in _commands_nearest_first(store, kind, asker, _LEAST_SESSIONS)[:1]]
    return _passages(store, [each for each in best if not _is_in_rules(rule_text, each)], asker)


def for_prompt(store: StoreReader, asker: Asker, prompt: str) -> list[Passage]:
    """Return one passage with the test, lint or build commands that a prompt asks for; [] if it asks for none."""
    kinds = _kinds_asked_for(prompt)
    found = [
        each
        for kind in kinds
        for each in _commands_nearest_first(store, kind, asker, 1)[: _MOST_COMMANDS // len(kinds)]
    ]
    whole = {each.kind for each in found if each.is_whole}
    return _passages(store, [each for each in found if each.is_whole or each.kind not in whole], asker)


def _is_in_rules(rule_text: str, command: Usual) -> bool:
    """Return True if `rule_text`, the text of files such as AGENTS.md, already mentions the shell command.

    A bare "make" counts only in backticks or on a line of its own, since it is also an ordinary word.
    """
    if command.spelling == "make":
        return "make" in map(str.strip, rule_text.replace("`", "\n").splitlines())
    words = " ".join(word.strip("*\"'(),.:;") or word for word in rule_text.replace("`", " ").split())
    return f" {command.spelling} " in f" {words} " or (" " in command.task and f" {command.task} " in f" {words} ")


def _kinds_asked_for(prompt: str) -> list[str]:
    """Return the kinds of command ("test", "lint", "build") that a short prompt asks how to run."""
    if len(prompt) > _LONGEST_QUESTION_CHARACTERS:
        return []
    for sentence in prompt.lower().replace("?", "\n").replace(". ", "\n").splitlines():
        words = set(sentence.translate(_PUNCTUATION).split())
        if words & _ASKING and not words.difference(_PLAIN_WORDS, *_WORDS_FOR.values()):
            return [kind for kind, names in _WORDS_FOR.items() if words & names]
    return []


def _commands_nearest_first(store: StoreReader, kind: str, asker: Asker, least_sessions: int) -> list[Usual]:
    """Return the test, lint or build commands (`kind`) that succeeded in at least `least_sessions` sessions.

    Those run in the agent's current subfolder, or in one that contains it, come first.
    """
    found = [each for each in commands.usual(store, kind) if len(each.sessions) >= least_sessions]
    return sorted(found, key=lambda each: not (each.folder and f"{asker.folder}/".startswith(f"{each.folder}/")))


def _passages(store: StoreReader, found: list[Usual], asker: Asker) -> list[Passage]:
    """Return one passage listing the commands, attributed to the latest call that ran one; [] if there is none."""
    row = store.get(max(found, key=lambda each: each.ran_at).capture) if found else None
    lines = [f"{each.kind.capitalize()}: `{each.spelling}`{_where_to_run(each, asker)}" for each in found]
    if row is None:
        return []
    shown = Passage(row, printable("\n".join(lines)), _ROLE)
    shown.is_about_its_branch = False
    return [shown]


def _where_to_run(command: Usual, asker: Asker) -> str:
    """Return a suffix such as " in web/" that says where to run a command; "" if it and the agent are at the root."""
    if command.folder:
        return f" in {command.folder[:60]}/"
    return " at the top of the checkout" if asker.folder else ""
