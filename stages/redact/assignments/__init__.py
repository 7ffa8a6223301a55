"""Secrets that follow a credential-like name, as in `password = x`."""
