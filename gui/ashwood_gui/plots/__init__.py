"""Draws the figures of `ashwood.views`."""
