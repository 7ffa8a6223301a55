"""Which of the ranked candidates are shown, if any."""
