"""Where work runs, how it is stopped, and the record of its progress."""
