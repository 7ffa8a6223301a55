"""Ways to fill a project's store."""

import json
import random

_WORDS = [first + last for first in ("le", "har", "ti", "qua", "né", "zo") for last in ("mon", "bour", "ger", "rry")]


def fill(project, count):
    """Store `count` seeded memories of every kind (notes, turns, long tool results, marks) and one tombstone."""
    chance = random.Random(7)

    def words(length):
        """Return `length` random words, of which half are numbers."""
        return " ".join(f"{chance.choice(_WORDS)} {chance.randrange(10**4)}" for _ in range(length // 2))

    def line(number):
        """Return the export record of the memory with this number."""
        found = {"source": f"s:{number}", "content": words(30), "created_at": 1_700_000_000 + number // 3}
        provenance = {"session_id": f"session-{number // 20}", "branch": "main"}
        if number % 50 == 7:
            provenance |= {"tool_name": "Read", "paths": [f"src/{number}.py"]}
            return found | {"kind": "tool_result", "content": words(4000), "provenance": provenance}
        if number % 3 == 0:
            return found | {"kind": "turn", "provenance": provenance}
        return found | {"hidden": number % 20 == 1, "pinned": number % 20 == 2}

    doomed = json.dumps({"source": "doomed", "content": "a forgotten xylograph"})
    project.memory.import_lines([doomed, *(json.dumps(line(number)) for number in range(count))])
    project.memory.forget(matching="xylograph")


def store_turns(project, *turns, **fields):
    """Queue each pair of a prompt and an answer, with `fields` as for `Project.queue`, and drain the queue."""
    for prompt, answer in turns:
        project.queue(prompt=prompt, answer=answer, **fields)
    project.memory.drain()
