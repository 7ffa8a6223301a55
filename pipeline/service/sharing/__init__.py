"""Sharing memory: with a team, between machines, and across projects."""
