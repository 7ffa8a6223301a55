"""The backups that Membrick keeps: where they are, when one is made, and which ones stay."""
