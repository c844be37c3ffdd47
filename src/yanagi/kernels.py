"""Covariance functions for `GaussianProcess`. They compose with `+` and `*`; subclass `Kernel` to add one."""

from yanagi.gp.families import RBF, Exponential, Linear, Matern, Periodic
from yanagi.gp.kernel import Constant, Kernel

__all__ = ["RBF", "Constant", "Exponential", "Kernel", "Linear", "Matern", "Periodic"]
