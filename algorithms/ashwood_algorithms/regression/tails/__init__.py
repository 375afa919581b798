"""Noise that is not normal. It becomes a working response, and a handicap for rare columns, for the same sampler."""
