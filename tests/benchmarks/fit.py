"""Fits the weights of recall's score on all the labelled sets together, and reports on the groups left out."""

import argparse
import json
import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import fit_cases
from benchmarks.replay import holds_any
from membrick.config.base import times
from membrick.pipeline.index import embedder
from membrick.pipeline.index.reader import IndexReader
from membrick.pipeline.recall.asker import Asker
from membrick.pipeline.recall.engine import Recall
from membrick.pipeline.recall.query.parse import Query
from membrick.pipeline.recall.rank.gather import Source
from membrick.pipeline.recall.select import score
from membrick.pipeline.recall.select.conversation import Conversation
from membrick.pipeline.store.reader import open_for_reading

# The inputs of each reading, with the sign that a weight may have; 0 allows either.
_BY_WORDS = {
    "base": 0,
    "store size": -1,
    "in the conversation already": -1,
    "points at the past": 1,
    "long prompt": 0,
    "unknown words": -1,
    "words together": 1,
    "two words": 1,
    "words far apart": -1,
    "BM25": 1,
    "identifier among unknown words": 1,
    "identifier with the other words": 1,
    "opening in the prompt": 1,
    "session size": 0,
    "words in the session": 1,
    score.LIKENESS: 1,
    "note": 1,
    "tool output": -1,
    "short memory": 1,
    "short memory with no new word": -1,
    "same branch": 1,
    "session cited already": -1,
}
SIGNS = {
    score.QUESTION: _BY_WORDS,
    score.WITH_MODEL: _BY_WORDS | {"meaning": 1, "stands out by meaning": 1},
    score.TASK: _BY_WORDS,
}
# For each set, what it costs to miss a wanted memory, to give another beside it, and to give one when none is wanted.
COSTS = {
    "every prompt": (0.2, 3, 4),
    "questions in mid-work": (0.6, 0, 1),
    "questions": (2.5, 0, 4),
    "foreign": (0, 0, 0.5),
    "next task": (8, 0, 0.1),
    "first lines": (0.5, 0, 0),
    "chatter": (0, 0, 2),
    "locomo": (0.5, 0, 0),
    "locomo, with the model": (0.15, 0, 0),
    "paraphrases": (6, 0, 5),
    "small stores": (1, 0.3, 1),
    "few in a large store": (1, 0.3, 1),
    "scattered words": (0, 0, 1),
    "follow-ups": (0, 0, 1),
    "strange to a small store": (0, 0, 1),
}
USEFUL = 55  # how many times more it costs to miss a session that was needed than one that is only on topic
RIDGE = 0.2
_FOLDS = 5
_STEPS = 40
_SWEEPS = 60


@dataclass
class Example:
    """The inputs of a prompt's candidates, and which of them are wanted."""

    set_name: str
    group: str
    read_as: str
    inputs: list
    wanted: list
    needs_memory: bool
    is_useful: bool
    prompt: str


def examples_of(case, workspace):
    """Yield a case's example as recalled by words, and for a question also with the model, if the store has one."""
    model = embedder.for_workspace(workspace)
    query = Query(case.prompt, times.now())
    by_words = _example(case, workspace, None)
    yield by_words
    is_follow_up = bool(by_words.inputs) and by_words.read_as == score.TASK
    if model and query.is_question and not is_follow_up:
        yield _example(case, workspace, model)


def _example(case, workspace, model):
    """Run recall for a case, and return its candidates' score inputs with their labels. `model` may be None."""
    asker = Asker(case.session, case.branch, case.given, since=0)
    with closing(open_for_reading(workspace)) as store:
        source = Source(workspace, IndexReader(workspace.index), store, model)
        recall = Recall(Query(case.prompt, times.now()), source, asker)
        recall.score_candidates(Conversation(store, source.index, asker))
        read_as = score.WITH_MODEL if model else next((each.read_as for each in recall.judged), score.TASK)
        judged = [each for each in recall.judged if each.read_as == read_as]
        rows = [each.candidate.row for each in judged]
        wanted = [row.session in case.sessions for row in rows]
        if case.answers:
            wanted = [holds_any(store.text(row.id).decode(), case.answers) for row in rows]
        briefed = {store.get(memory).session for memory in case.given}
    return Example(
        set_name=case.set_name + (", with the model" if model else ""),
        group=case.group,
        read_as=read_as,
        inputs=[each.inputs for each in judged],
        wanted=wanted,
        needs_memory=bool(case.sessions or case.answers),
        is_useful=bool(case.useful) and not case.useful & briefed,
        prompt=case.prompt,
    )


def fit(examples, read_as):
    """Return the weights, by input name, for the prompts that are read as `read_as`.

    It is a logistic regression on two scores of each prompt: its best wanted candidate's, and its best unwanted one's.
    """
    signs = SIGNS[read_as]
    examples = [each for each in examples if each.read_as == read_as and each.inputs]
    inputs = np.zeros((len(examples), max(len(each.inputs) for each in examples), len(signs)))
    sides = np.zeros(inputs.shape[:2])
    for at, each in enumerate(examples):
        inputs[at, : len(each.inputs)] = [[values[name] for name in signs] for values in each.inputs]
        sides[at, : len(each.inputs)] = np.where(each.wanted, 1, -1)
    costs = np.array([_costs(each) for each in examples])
    allowed = np.array(list(signs.values()))
    ridge = np.array([0 if name == "base" else RIDGE for name in signs])
    weights = np.zeros(len(signs))
    for step in range(_STEPS):
        gradient = ridge * weights
        curvature = np.diag(ridge + 1e-6)
        for side, cost in zip((1, -1), costs.T, strict=True):
            best = np.where(sides == side, inputs @ weights, -np.inf).argmax(axis=1)
            chosen = inputs[np.arange(len(examples)), best]
            counted = cost * (sides == side).any(axis=1)
            wrong = 1 / (1 + np.exp(side * chosen @ weights))
            gradient -= side * (counted * wrong) @ chosen
            curvature += chosen.T * (counted * wrong * (1 - wrong)) @ chosen
        weights += _newton_step(weights, gradient, curvature, allowed) / (1 + step / 5)
    return {name: round(float(weight), 2) for name, weight in zip(signs, weights, strict=True)}


def _newton_step(weights, gradient, curvature, allowed):
    """Return the best step on the loss's parabola that leaves each weight its allowed sign, by coordinate descent."""
    step = np.zeros_like(weights)
    for at in list(range(len(weights))) * _SWEEPS:
        step[at] -= (gradient[at] + curvature[at] @ step) / curvature[at, at]
        if allowed[at] * (weights[at] + step[at]) < 0:
            step[at] = -weights[at]
    return step


def _costs(example):
    """Return the cost of missing the example's wanted memory, and the cost of giving an unwanted one."""
    miss, beside, needless = COSTS.get(example.set_name) or COSTS[example.set_name.removesuffix(", with the model")]
    return miss * (USEFUL if example.is_useful else 1), beside if example.needs_memory else needless


def fit_all(examples):
    """Return the fitted weights for each way of reading a prompt."""
    return {read_as: fit(examples, read_as) for read_as in SIGNS}


def scores(example, weights):
    """Return the score of each of the example's candidates under these weights."""
    return [sum(weight * each[name] for name, weight in weights[example.read_as].items()) for each in example.inputs]


def report(examples, weights):
    """Print, for each set, how often a prompt with a wanted memory gets something, and how often one with none does."""
    folds = [zlib.crc32(each.group.encode()) % _FOLDS for each in examples]
    without = [
        fit_all([e for e, other in zip(examples, folds, strict=True) if other != fold]) for fold in range(_FOLDS)
    ]
    print(f"{'':32}{'speaks when it should':>32}{'speaks when it should not':>32}")
    print(f"{'':32}" + f"{'prompts':>12}{'fitted':>10}{'left out':>10}" * 2)
    for name in sorted({each.set_name for each in examples}):
        line = f"{name:32}"
        for needs_memory in (True, False):
            spoke = [
                [max(scores(each, used), default=0) > 0 for used in (weights, without[fold])]
                for each, fold in zip(examples, folds, strict=True)
                if each.set_name == name and each.needs_memory == needs_memory
            ]
            line += f"{len(spoke):12}" + "".join(f"{share:10.0%}" for share in np.mean(spoke, 0)) if spoke else " " * 32
        print(line.rstrip())


def save(weights):
    """Write the weights to the file that recall reads them from."""
    Path(score.WEIGHTS_FILE).write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the files that docs/benchmarks.md lists")
    parser.add_argument("model", help="a folder made by `membrick model fetch --to`")
    args = parser.parse_args()
    cases = (case for cases_of in fit_cases.SETS for case in cases_of(args.data, args.model))
    labelled = [example for case in cases for example in examples_of(case, case.project.workspace)]
    fitted = fit_all(labelled)
    report(labelled, fitted)
    save(fitted)
