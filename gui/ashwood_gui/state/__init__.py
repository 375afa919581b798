"""What every part of the window shares: the session, the selection, and the work under way."""
