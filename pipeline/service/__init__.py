"""The door for programs and commands: `MemoryService`, and what its methods do."""
