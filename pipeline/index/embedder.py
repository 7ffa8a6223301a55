"""Text to a vector of its meaning. Only this module loads onnxruntime, and only once there is a model."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Protocol

from membrick.pipeline.index import model_folder
from membrick.pipeline.index.model_folder import TOKENIZER, WEIGHTS, Model, NoModelError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from membrick.config.workspace import Workspace

    Vector = NDArray[np.float32]

_MOST_TOKENS = 128
_MOST_CHARACTERS = 2000


class Embedder(Protocol):
    """A model that turns a text into a vector, for search by meaning."""

    identity: str  # vectors of different identities cannot be compared

    def embed(self, text: str) -> Vector:
        """Return a text's embedding, a vector of length 1. Threads may call this at once."""


class _OnnxEmbedder:
    """An `Embedder` that runs an ONNX model on one CPU core.

    It takes one text at a time: on one core a batch is no faster, and its padding would move a quantized model's
    results.
    """

    def __init__(self, model: Model) -> None:
        """Load the model's tokenizer and weights, for one thread and with telemetry switched off."""
        # It reads this as it loads. Otherwise it writes a device id into HOME, and reports to its maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()  # a program that embeds us may have loaded it already
        self.identity = model.identity
        tokenizers.set_max_threads(1)
        self._tokenizer = tokenizers.Tokenizer.from_file(f"{model.folder}/{TOKENIZER}").compile()
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # it ignores OMP_NUM_THREADS
        options.enable_mem_pattern = False  # or it keeps a plan for each length of text that it has seen
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(f"{model.folder}/{WEIGHTS}", options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, text: str) -> Vector:
        """Return the embedding of a text's start: the mean of its tokens' vectors, scaled to length 1."""
        import numpy as np

        encoded = self._tokenizer.encode(text[:_MOST_CHARACTERS], padding=None, truncation=self._truncation)
        ids = np.array([encoded.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        token_vectors = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean = token_vectors.mean(axis=0)
        vector: Vector = mean / np.linalg.norm(mean)
        return vector


_loaded: dict[Model, Embedder] = {}
_loading = threading.Lock()


def load(model: Model) -> Embedder:
    """Verify and load a model's files and return its embedder, once for each process however many workspaces use it."""
    with _loading:
        if model not in _loaded:
            model.verify()
            _loaded[model] = _OnnxEmbedder(model)
        return _loaded[model]


def for_workspace(workspace: Workspace, *, wait: bool = True) -> Embedder | None:
    """Return the embedder for the model named in a workspace's settings, or None if there is no usable model.

    If `wait` is false, do not load the model: return None unless it is already loaded.
    """
    try:
        model = model_folder.find(workspace)
        return load(model) if wait else _loaded.get(model)
    except NoModelError:
        return None
