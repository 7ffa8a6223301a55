"""Credential removal. `credentials` and `echoes` run in the hook and again in `stage`, which adds the costly rules."""
