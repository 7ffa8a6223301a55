"""Showing what happened: sessions, their pages, and what agents were given."""
