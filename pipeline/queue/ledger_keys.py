"""The prefixes of the ledger's keys, in sorting order: a scan for pending events ends before it meets the rest."""

PENDING = "a/"
DEAD = "d/"
BODY = "i/"
TOTALS = "totals"
