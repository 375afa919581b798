"""Finds plugins, prepares problems and runs them. The window, the command line and Python all come here."""
