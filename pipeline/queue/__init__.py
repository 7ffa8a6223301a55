"""The durable queue: hooks drop files into a lock-free inbox, and the worker moves them into a ledger."""
