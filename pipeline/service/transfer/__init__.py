"""Moving memories out and in: exports, and hosts' transcripts."""
