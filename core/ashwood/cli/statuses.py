"""Exit statuses, as docs/command-line.md lists them."""

FAILURE, BAD_INPUT, NOT_TRUSTED = 1, 2, 3
