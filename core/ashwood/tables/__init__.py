"""A file becomes a table: its dialect, the kinds and names of its columns, their roles, and joins."""
