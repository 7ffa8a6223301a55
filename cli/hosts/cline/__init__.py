"""Cline, in three dialects: the classic extension, the SDK extension and CLI 3."""
