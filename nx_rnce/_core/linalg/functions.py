"""exp, log and sigmoid of SIMD vectors, for compiled code."""

import math

from nx_rnce._core.linalg.simd import Vector, at_least, at_most, split_exponent, split_power
from nx_rnce._core.runtime.jit import inline

_LN2 = math.log(2)
# The kernel losses square the result of exp. A wider range would give subnormal floats, which are very slow.
_MAX_EXPONENT = 25.0


@inline
def exp(x: Vector) -> Vector:
    """e^x to five digits. x is clipped to ±25."""
    x = at_most(at_least(x, -_MAX_EXPONENT), _MAX_EXPONENT)
    whole, power = split_power(x * (1 / _LN2))
    t = x - whole * _LN2
    return power * (1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120))))))


@inline
def log(x: Vector) -> Vector:
    """The natural logarithm of positive lanes, by the series of 2·artanh."""
    exponent, mantissa = split_exponent(x)
    t = (mantissa - 1.0) / (mantissa + 1.0)
    s = t * t
    return exponent * _LN2 + t * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11))))))


@inline
def sigmoid(x: Vector) -> Vector:
    """The logistic function."""
    return 1.0 / (1.0 + exp(0.0 - x))
