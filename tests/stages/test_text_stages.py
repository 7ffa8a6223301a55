import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from membrick.config.limits import CHUNK_BYTES
from membrick.pipeline.capture.flatten import flatten
from membrick.pipeline.capture.flatten_large import flatten_json
from membrick.pipeline.index import analysis
from membrick.stages.chunk import split

AWKWARD = st.text(st.sampled_from('ab \n\\"é🙂u\0'), max_size=300)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | AWKWARD,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(["a", "b", "é", "value"]), inner),
    max_leaves=25,
)


@given(st.text() | AWKWARD, st.integers(4, 64))
def test_chunks_are_whole_characters_within_the_limit_and_join_back(text, limit):
    chunks = list(split(text.encode(), limit))
    assert "".join(chunk.text.decode() for chunk in chunks) == text
    assert all(0 < len(chunk.text) <= limit and text.encode().startswith(chunk.text, chunk.offset) for chunk in chunks)


def test_chunks_end_at_lines_and_fit_the_protocol():
    chunks = list(split(b"a line of output\n" * 10_000))
    assert len(chunks) > 1
    assert all(chunk.text.endswith(b"\n") for chunk in chunks)
    assert CHUNK_BYTES <= 32 * 1024


@given(st.text() | st.text(st.sampled_from("running очередиЁЯӐΩé ")))
def test_the_english_stemmer_is_enough_for_text_without_cyrillic(text):
    analyzer = analysis.STEMMER if analysis.has_cyrillic(text) else analysis.ENGLISH_STEMMER
    assert analyzer.analyze(text) == analysis.STEMMER.analyze(text)


def test_strings_stand_verbatim_beside_their_keys():
    assert flatten({"stdout": 'a "b"\n\tc', "files": [{"n": 1}], "ok": True}) == (
        b'stdout: a "b"\n\tc\nfiles:\n  -\n    n: 1\nok: true'
    )


@given(JSON, st.booleans(), st.sampled_from([None, 1]), st.integers(32, 80))
def test_a_document_read_through_a_window_flattens_the_same(value, escaped, indent, window):
    assert flatten_json(json.dumps(value, ensure_ascii=escaped, indent=indent).encode(), window) == flatten(value)


@pytest.mark.parametrize("item", [{"n": 1}, {"text": "a},b"}, {"inner": [{"a": 1}, {"b": 2}], "z": {}}])
def test_long_lists_of_objects_flatten_the_same_wherever_the_window_ends(item):
    value = {"first": [item] * 40, "token": [item] * 3, "last": {"k": item, "l": item}}
    for window in range(32, 200, 7):
        assert flatten_json(json.dumps(value).encode(), window) == flatten(value)


@pytest.mark.parametrize("ending", ["", '", 1', '"] x', '\\x"]'])
def test_a_malformed_large_document_is_refused(ending):
    with pytest.raises(ValueError):
        flatten_json(f'["{"a" * 200}{ending}'.encode(), 32)
