"""Fixed sizes and times. `docs/settings.md` lists the ones that users can meet."""

MIB = 1024 * 1024

# What a hook accepts
STDIN_BYTES = 8 * MIB
STDIN_SILENCE_SECONDS = 1.5
FIELD_BYTES = 128 * MIB
NESTING = 500  # levels of JSON
PROMPT_CHARACTERS = 400_000  # the most of a prompt that recall reads

# What is stored. The protocol allows chunks of 32 KiB; smaller ones rank better and excerpt faster.
CHUNK_BYTES = 8 * 1024

# What is given back
CONTEXT_BYTES = 6000
RECALL_BYTES = 3000
RECALL_ENTRIES = 5
BRIEF_BYTES = 2500
RULE_BYTES = 1000  # of a rule that is typed in a prompt or proposed
HINT_BYTES = 700
PREVIEW_BYTES = 1200
SEARCH_EXCERPT_BYTES = 2000
SEARCH_TEXT_BYTES = 3000
SESSION_PAGE_BYTES = 8000
REFLECTION_BYTES = 40_000

# The worker
BATCH_EVENTS = 500
BATCH_BYTES = 4 * MIB
ATTEMPTS = 3  # to store an event, before it becomes a dead letter
LOG_BYTES = MIB
STUCK_SECONDS = 120
FAILURES_IN_A_ROW = 4  # before the agent is told
