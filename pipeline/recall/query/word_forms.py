"""Other forms of a word that stemming does not reach: "bought" for "buy", "dict" for "dictionary"."""

from __future__ import annotations

from functools import cache

from membrick.pipeline.index import analysis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from membrick.pipeline.index.reader import IndexReader

_IRREGULAR = """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, child children,
    choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell, feel felt,
    find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got, give gave given, go went gone,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lose lost,
    make made, meet met, pay paid, run ran, say said, see saw seen, sell sold, send sent, speak spoke, spend spent,
    take took taken, teach taught, tell told, think thought, throw threw thrown, win won, write wrote written"""
_SHORTENED = """
    address addr, application app, argument arg, array arr, attribute attr, authentication auth, average avg mean,
    boolean bool, button btn, character char, column col, command cmd, configuration config, connection conn,
    context ctx, database db, delete remove, dependency dep, dictionary dict, directory dir folder, document doc,
    environment env, error err, extension ext, function func, image img, index idx, integer int, kubernetes k8s,
    length len, library lib, maximum max, message msg, minimum min, number num, object obj, package pkg,
    parameter param, postgresql postgres, production prod, repository repo, request req, response resp,
    sequence seq, source src, string str, temporary temp tmp, value val, variable var"""
_FAMILIES = [family.split() for family in f"{_IRREGULAR},{_SHORTENED}".split(",")]

_SHORTEST_ROOT_LETTERS = 5
_MOST_LONGER_WORDS = 3


def other_forms(stem: str, reader: IndexReader) -> list[str]:
    """Return other stems that may mean the same: irregular forms, abbreviations, and longer or shorter spellings."""
    return [form for form in (*_families().get(stem, ()), *_by_spelling(stem, reader)) if form != stem]


@cache
def _families() -> dict[str, list[str]]:
    """Return a map from each stem with irregular or shortened forms to the stems of all those forms."""
    found = iter(analysis.stems([form for forms in _FAMILIES for form in forms]))
    return {form: family for family in [[next(found) for _ in forms] for forms in _FAMILIES] for form in family}


def _by_spelling(stem: str, reader: IndexReader) -> list[str]:
    """Return a stem's longer prefixes, such as "mentor" for "mentorship", and indexed words that start with it."""
    if len(stem) < _SHORTEST_ROOT_LETTERS or not (stem.isascii() and stem.isalpha()):
        return []
    shorter = [stem[:length] for length in range(len(stem) - 1, max(_SHORTEST_ROOT_LETTERS, len(stem) // 2) - 1, -1)]
    return shorter + [word for word in reader.starting_with(stem, _MOST_LONGER_WORDS + 1) if word != stem]
