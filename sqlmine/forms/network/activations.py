"""Activation functions and their slopes, in arithmetic that the compiler can vectorise. Codes index ACTIVATIONS."""

import numpy as np

from sqlmine.data.kernels import helper

RELU, SIGMOID, TANH, SOFTPLUS, HARD_SIGMOID = range(5)

f32 = np.float32
ZERO, ONE, HALF, SIXTH = f32(0), f32(1), f32(0.5), f32(1 / 6)


@helper
def exp(x: np.float32) -> np.float32:
    """2^n * e^r with |r| <= ln(2) / 2, by Taylor's series. Right to float32's precision from e^-60 to e^60."""
    x = f32(-60) if x < f32(-60) else (f32(60) if x > f32(60) else x)
    n = np.floor(x * f32(1.4426950408889634) + HALF)
    r = (x - n * f32(0.693359375)) + n * f32(2.12194440e-4)  # ln(2) in two parts, the first exact in few bits
    series = ONE + r * (ONE + r * (HALF + r * (SIXTH + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))))))
    return series * np.int32(np.int32(n + f32(127)) << 23).view(np.float32)


@helper
def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + exp(-x))


@helper
def softplus(x: np.float32) -> np.float32:
    """max(x, 0) + ln(1 + u) with u = e^-|x|, and ln(1 + u) = 2 atanh(u / (2 + u)) by its series."""
    u = exp(-abs(x))
    s = u / (f32(2) + u)
    t = s * s
    series = ONE + t * (f32(1 / 3) + t * (f32(1 / 5) + t * (f32(1 / 7) + t * (f32(1 / 9) + t * f32(1 / 11)))))
    return (x if x > ZERO else ZERO) + f32(2) * s * series


@helper
def activate(code: int, units: np.ndarray) -> None:
    if code == RELU:
        for i in range(len(units)):
            units[i] = units[i] if units[i] > ZERO else ZERO
    elif code == SIGMOID:
        for i in range(len(units)):
            units[i] = sigmoid(units[i])
    elif code == TANH:
        for i in range(len(units)):
            units[i] = f32(2) * sigmoid(f32(2) * units[i]) - ONE
    elif code == SOFTPLUS:
        for i in range(len(units)):
            units[i] = softplus(units[i])
    else:
        for i in range(len(units)):
            line = units[i] * SIXTH + HALF
            units[i] = ZERO if line < ZERO else (ONE if line > ONE else line)


@helper
def find_slopes(code: int, units: np.ndarray, slopes: np.ndarray) -> None:
    """Each activation's derivative, from its result."""
    if code == RELU:
        for i in range(len(units)):
            slopes[i] = ONE if units[i] > ZERO else ZERO
    elif code == SIGMOID:
        for i in range(len(units)):
            slopes[i] = units[i] * (ONE - units[i])
    elif code == TANH:
        for i in range(len(units)):
            slopes[i] = ONE - units[i] * units[i]
    elif code == SOFTPLUS:
        for i in range(len(units)):
            slopes[i] = ONE - exp(-units[i])
    else:
        for i in range(len(units)):
            slopes[i] = SIXTH if ZERO < units[i] < ONE else ZERO
