"""Secrets that only their surroundings give away: a command, a record, a table or a sentence."""
