"""The classes of random functions in Clarke, Clarke and Yu (2013), section 3.1.

Each class takes a generator and points `x` of shape (functions, points), draws one function for
each row of `x`, and returns its values there.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from modelist.common.arrays import Floats
from modelist.common.errors import check_choice


def _uniform(rng: Generator, low: float, high: float, x: Floats, *shape: int) -> Floats:
    """Parameters that differ between functions and broadcast over each one's points."""
    return rng.uniform(low, high, (*shape, len(x), 1))


def _present(rng: Generator, fewest: int, most: int, x: Floats) -> Floats:
    """Ones for a uniform number of leading parts in each function, and zeros for the rest."""
    counts = rng.integers(fewest, most + 1, (len(x), 1))
    return (np.arange(most)[:, None, None] < counts).astype(float)


def trig(rng: Generator, x: Floats) -> Floats:
    """a₀ + Σ aⱼ sin jx + bⱼ cos jx, with 1 to 20 frequencies."""
    sines, cosines = _uniform(rng, 0, 1, x, 2, 20) * _present(rng, 1, 20, x)
    turn = np.exp(1j * x)
    total = np.zeros_like(turn)
    for coefficient in (cosines - 1j * sines)[::-1]:  # Horner's rule, to save 40 sines a point
        total += coefficient
        total *= turn
    return np.asarray(_uniform(rng, 0, 1, x) + total.real)


def nn(rng: Generator, x: Floats) -> Floats:
    """b₀ + Σ aⱼ / (1 + exp(bⱼ + cⱼx)): a neural network with 2 to 10 hidden nodes."""
    a, b, c = _uniform(rng, -10, 10, x, 3, 10)
    nodes = zip(a * _present(rng, 2, 10, x), b, c, strict=True)
    return _uniform(rng, -10, 10, x) + sum(a / (1 + np.exp(b + c * x)) for a, b, c in nodes)


def bumps(rng: Generator, x: Floats) -> Floats:
    """Σ hⱼ / (1 + |x - lⱼ| / wⱼ)⁴, with 7 to 15 bumps."""
    heights = _uniform(rng, 2, 6, x, 15) * _present(rng, 7, 15, x)
    places, widths = _uniform(rng, 0, 1, x, 15), _uniform(rng, 0.005, 0.03, x, 15)
    total = np.zeros_like(x)
    for height, place, width in zip(heights, places, widths, strict=True):
        total += height * np.square(np.square(width / (width + abs(x - place))))
    return total


def blocks(rng: Generator, x: Floats) -> Floats:
    """A step function with 2 to 10 jumps."""
    heights = _uniform(rng, -5, 5, x, 10) * _present(rng, 2, 10, x)
    return np.asarray((heights * (x > _uniform(rng, 0, 1, x, 10))).sum(axis=0))


def treed(rng: Generator, x: Floats) -> Floats:
    """A polynomial of degree 0, 1 or 2 on each of the pieces left by 2 to 10 cuts."""
    cuts = np.where(_present(rng, 2, 10, x), _uniform(rng, 0, 1, x, 10), np.inf)
    pieces = (x > cuts).sum(axis=0)
    degrees = rng.integers(0, 3, (len(x), 11))
    leaves = rng.uniform(-5, 5, (3, len(x), 11)) * (np.arange(3)[:, None, None] <= degrees)
    constant, slope, curve = (np.take_along_axis(leaf, pieces, axis=1) for leaf in leaves)
    return np.asarray(constant + x * (slope + x * curve))


def log(rng: Generator, x: Floats) -> Floats:
    """-a log(b (1 - x)), on (-1, 1)."""
    return -_uniform(rng, -5, 5, x) * np.log(_uniform(rng, 1, 5, x) * (1 - x))


def doppler(
    rng: Generator,
    x: Floats,
    envelope: Callable[[Floats], Floats] = lambda x: np.sqrt(x * (1 - x)),
    folded: bool = False,
) -> Floats:
    """√(x (1 - x)) sin(bπ (1 + a) / (x + a)); `folded` takes the sine's absolute value."""
    a, b = _uniform(rng, 0, 0.5, x), _uniform(rng, -10, 10, x)
    wave = np.sin(b * np.pi * (1 + a) / (x + a))
    return envelope(x) * (abs(wave) if folded else wave)


FunctionClass = Callable[[Generator, Floats], Floats]

CLASSES: dict[str, FunctionClass] = {
    each.__name__: each for each in (trig, nn, bumps, blocks, treed, log, doppler)
}
# Section 3.3 swaps Doppler's envelope for 1 / x and 1 - x, and then breaks its symmetry.
DOPPLER_VARIANTS: dict[str, FunctionClass] = {
    "doppler_inverse": partial(doppler, envelope=np.reciprocal),
    "doppler_linear": partial(doppler, envelope=lambda x: 1 - x),
    "doppler_inverse_abs": partial(doppler, envelope=np.reciprocal, folded=True),
    "doppler_linear_abs": partial(doppler, envelope=lambda x: 1 - x, folded=True),
}
FUNCTIONS = CLASSES | DOPPLER_VARIANTS


def domain(function: str) -> tuple[float, float]:
    """The interval on which a class is defined."""
    return (-1.0 if function == "log" else 0.0, 1.0)


def draw_many(
    function: str, rng: Generator, count: int, n_rows: int, noise_sd: float = 1.0
) -> tuple[Floats, Floats]:
    """Draw `count` functions and noisy points of each: x and y, both (count, n_rows)."""
    values = FUNCTIONS[check_choice("function", function, FUNCTIONS)]
    x = rng.uniform(*domain(function), (count, n_rows))
    return x, values(rng, x) + noise_sd * rng.standard_normal(x.shape)


def draw(
    function: str, rng: Generator, n_rows: int, noise_sd: float = 1.0
) -> tuple[Floats, Floats]:
    """Draw one function from a class, then `n_rows` points (x, y) of it with normal noise."""
    x, y = draw_many(function, rng, 1, n_rows, noise_sd)
    return x[0], y[0]
