"""Finding memories: search, recall, the brief, and the reasons for each."""
