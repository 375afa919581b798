"""Responses that are not normal. Each row's likelihood becomes a normal one, so the same posterior serves them all."""
