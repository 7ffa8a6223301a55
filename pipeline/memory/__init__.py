"""What is remembered: the SQLite store, which is the truth, and the tantivy index derived from it."""
