"""Settings, limits and workspace paths."""
