"""Finds plugins, checks what they return, and keeps third-party code in child processes."""
