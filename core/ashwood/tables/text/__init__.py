"""Delimited text: its encoding, its dialect, its header, and which of its lines are rows."""
