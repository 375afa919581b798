"""The posterior of y = X(b + u) + e, from which the solvers for real work read all their uncertainty.

Each b_j is 0 or N(0, sigma^2 s), with a width s of its own; u ~ N(0, sigma^2 tau I) is the dense part. With b, u and
sigma integrated out, a state is the set of active columns, their widths and tau.
"""
