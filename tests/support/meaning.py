"""A fake embedding model that knows a few synonyms."""

import zlib

import numpy as np

from membrick.config.base import disk
from membrick.pipeline.index import model_folder

SYNONYMS = {"postgres": "database", "moved": "use", "thursdays": "weekday"}


class Fake:
    def __init__(self, model):
        self.identity = model.identity

    def embed(self, text):
        words = [SYNONYMS.get(word, word) for word in text.lower().strip("?.").split() if len(word) > 2]
        total = sum(np.random.default_rng(zlib.crc32(word.encode())).normal(size=128) for word in words or [""])
        return (total / np.linalg.norm(total)).astype(np.float32)


def lay_model(folder, weights=b"one"):
    for name, content in zip(model_folder.FILES, (weights, b"{}"), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    checksums = {name: model_folder.checksum(folder / name) for name in model_folder.FILES}
    disk.write_state(f"{folder}/{model_folder.MANIFEST}", checksums)
