"""Exchanging one memory between a person's machines, through a folder that something else carries."""
