"""Credential removal. `credentials` and `injected` run in the hook; `stage` adds the costly rules."""
