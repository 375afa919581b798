"""The side columns: the session on the left, and what to run on the right."""
