"""Session files: their format, its migration, safe writing, and copies without the data."""
