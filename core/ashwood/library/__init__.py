"""Ashwood from Python."""
