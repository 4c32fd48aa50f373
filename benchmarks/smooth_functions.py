"""Smooth test functions on the unit cube: sums, products, ratios, peaks and ridges.

Each takes the columns as arguments. `FUNCTIONS` gives the number of columns of the table, so any
beyond a function's arguments are idle. The named ones are standard in the study of computer
experiments.
"""

from inspect import signature

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt, tanh


def between(u, low, high):
    return low + (high - low) * u


def borehole(a, b, c, d, e, f, g, h):
    well, radius = between(a, 0.05, 0.15), between(b, 100, 50_000)
    upper, lower = between(c, 63_070, 115_600), between(d, 63.1, 116)
    head = between(e, 990, 1110) - between(f, 700, 820)
    length, conductivity = between(g, 1120, 1680), between(h, 9855, 12_045)
    spread = log(radius / well)
    drag = 1 + 2 * length * upper / (spread * well**2 * conductivity) + upper / lower
    return 2 * pi * upper * head / (spread * drag)


def circuit(a, b, c, d):
    """The resistance and reactance of Friedman's second and third functions."""
    omega = between(b, 40 * pi, 560 * pi)
    return 100 * a, omega * c - 1 / (omega * between(d, 1, 11))


def ishigami(a, b, c):
    a, b, c = (between(u, -pi, pi) for u in (a, b, c))
    return sin(a) * (1 + 0.1 * c**4) + 7 * sin(b) ** 2


def robot_arm(a, b, c, d, e, f):
    return abs(d + e * exp(2j * pi * b) + f * exp(2j * pi * (b + c))) + 0.1 * a


def peak(*offsets, width):
    return exp(-sum(offset**2 for offset in offsets) / (2 * width**2))


FUNCTIONS = {
    "line": (5, lambda a, b, c, d: 3 * a - 2 * b + c + 0.5 * d),
    "sum of curves": (8, lambda a, b, c, d: exp(2 * a) + sin(7 * b) + 2 * log(0.1 + c) + 3 * d**2),
    "quadratic": (7, lambda a, b, c, d, e: (a - b) ** 2 + c * d - 2 * (e - 0.4) ** 2 + a * e),
    "friedman 1": (
        10,
        lambda a, b, c, d, e: 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e,
    ),
    "friedman 2": (4, lambda a, b, c, d: np.hypot(*circuit(a, b, c, d))),
    "friedman 3": (4, lambda a, b, c, d: np.arctan2(*circuit(a, b, c, d)[::-1])),
    "ishigami": (3, ishigami),
    "borehole": (8, borehole),
    "robot arm": (6, robot_arm),
    "power law": (6, lambda a, b, c, d: (1 + a) ** 2 * sqrt(0.2 + b) * (1 + c) / (0.5 + d) ** 1.5),
    "product of waves": (5, lambda a, b, c: sin(3 * a) * cos(4 * b) * (1 + c)),
    "saturation": (5, lambda a, b, c: (1 + c) * a / (0.15 + a + 0.5 * b)),
    "ratio of sums": (7, lambda a, b, c, d, e: (a + 2 * b - c) / (1 + d**2 + 2 * e)),
    "peak": (4, lambda a, b, c, d: peak(a - 0.4, b - 0.6, c - 0.5, d - 0.3, width=0.3)),
    "two peaks": (
        6,
        lambda a, b, c: (
            peak(a - 0.25, b - 0.3, c - 0.7, width=0.2) - peak(a - 0.7, b - 0.7, width=0.15)
        ),
    ),
    "corner peak": (5, lambda a, b, c, d, e: (1 + 0.6 * a + 0.4 * (b + c) + 0.2 * (d + e)) ** -6),
    "rational peak": (
        3,
        lambda a, b, c: 1 / (1 + 16 * ((a - 0.5) ** 2 + (b - 0.4) ** 2) + 4 * c**2),
    ),
    "sine ridge": (6, lambda a, b, c, d, e: sin(3 * a + 2 * b - 2 * c + d + 1.5 * e)),
    "tanh ridge": (10, lambda a, b, c, d, e, f: tanh(3 * (a - b) + 2 * (c - d) + e - f)),
    "two ridges": (8, lambda a, b, c, d, e: sin(3 * (a + b - c)) + exp(c + d - 1.5 * e) / 2),
    "ripple": (4, lambda a, b, c: cos(8 * ((a - 0.5) ** 2 + (b - 0.5) ** 2)) * exp(-c)),
    "valley": (3, lambda a, b, c: log(1 + 20 * (b - a**2) ** 2 + 20 * (c - b**2) ** 2)),
}


def draw(name, noise, seed, n_train=200, n_test=2000):
    """Noisy training rows, then test rows and their noise-free truth."""
    n_columns, function = FUNCTIONS[name]
    rng = np.random.default_rng(seed)
    X = rng.random((n_train + n_test, n_columns))
    truth = function(*X.T[: len(signature(function).parameters)])
    y = truth[:n_train] + noise * truth.std() * rng.standard_normal(n_train)
    return X[:n_train], y, X[n_train:], truth[n_train:]
