"""From a file in the inbox to the store and the index."""
