"""A quick fit, from which the host judges which rows are wild, and how much gaps and groups add to the noise."""

from ashwood.api import RegressionData
from ashwood_algorithms.regression.problem import pose
from ashwood_algorithms.regression.selection import SparseFit, sparse_start


def quick_fit(data: RegressionData) -> SparseFit:
    return sparse_start(pose(data))
