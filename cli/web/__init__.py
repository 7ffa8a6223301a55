"""The viewer: pages rendered on the server from what `MemoryService` gives."""
