"""The copy of a session without the data. docs/sharing.md says what stays in it."""
