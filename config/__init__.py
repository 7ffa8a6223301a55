"""Settings, limits, workspace paths, and the calls that touch the operating system."""
