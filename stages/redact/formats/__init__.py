"""Secrets that their own format gives away: tokens, keys and marked passages."""
