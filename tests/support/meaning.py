"""A fake embedding model that knows a few synonyms, and a mark for the tests that need the real one."""

import os
import zlib

import numpy as np
import pytest

from membrick.config.base import disk
from membrick.pipeline.index import model_folder

SYNONYMS = {"postgres": "database", "moved": "use", "thursdays": "weekday"}
needs_the_model = pytest.mark.skipif(
    "MEMBRICK_TEST_MODEL" not in os.environ, reason="MEMBRICK_TEST_MODEL names no fetched model"
)


class Fake:
    """An embedder that adds up a seeded random vector for each word, so that only shared words and SYNONYMS match."""

    def __init__(self, model):
        self.identity = model.identity

    def embed(self, text):
        words = [SYNONYMS.get(word, word) for word in text.lower().strip("?.").split() if len(word) > 2]
        total = sum(np.random.default_rng(zlib.crc32(word.encode())).normal(size=128) for word in words or [""])
        return (total / np.linalg.norm(total)).astype(np.float32)


def lay_model(folder, weights=b"one"):
    """Write a stand-in model's files and their manifest into the folder. Other `weights` make another model."""
    for name, content in zip(model_folder.FILES, (weights, b"{}"), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    checksums = {name: model_folder.checksum(folder / name) for name in model_folder.FILES}
    disk.write_state(f"{folder}/{model_folder.MANIFEST}", checksums)
