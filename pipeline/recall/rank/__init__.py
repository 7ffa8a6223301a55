"""Candidates from each source, and their scores. `docs/recall.md` gives the reasons for the weights."""
