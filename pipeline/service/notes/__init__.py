"""Writing notes, and marking memories as pinned, hidden or superseded."""
