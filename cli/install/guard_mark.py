"""Where the file is whose presence makes hosts ask Membrick before each tool call."""

GUARD_MARK = ".config/membrick/scripts/guarded"  # below the home folder
