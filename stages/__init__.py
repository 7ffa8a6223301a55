"""The records that flow, and the four stages: redact, chunk, dedup, index.

Each stage is deterministic and idempotent, and is handed its storage through a small Protocol.
"""
