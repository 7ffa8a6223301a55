"""What every layer needs: errors, times, JSON, files and system calls."""
