"""Samplers and evidence estimators. All work in log space, in a model's free coordinates."""
