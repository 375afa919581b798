"""The window: Qt views of a session."""
