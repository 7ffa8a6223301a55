"""The names that hosts put before a tool's output, as in `stdout:`."""

LABEL = rb"(?i:\w{0,20}(?:stdout|stderr|output|content|text|result|response|display|ForLlm))"
