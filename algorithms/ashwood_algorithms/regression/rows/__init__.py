"""Rows that are not complete, or not independent. The host allows for them before any solver sees the data."""
