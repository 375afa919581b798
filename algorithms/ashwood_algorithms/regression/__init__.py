"""Solvers for y = Xb + noise. Throughout, d is x'x for each column and r is the residual."""
