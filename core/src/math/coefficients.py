#!/usr/bin/env python3
"""Derives every constant of the math functions, and writes `coefficients.rs` beside itself. It needs mpmath.

Each polynomial is a minimax fit, by Remez's exchange on a grid. Its coefficients are rounded from the lowest power
up, and those that remain are fitted again to make up for each rounding.
"""

import struct
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import mp, mpf

mp.prec = 256
Real: TypeAlias = Any
SINGLE, DOUBLE = 24, 53
GRID = 600
# Longer polynomials are written so that their higher powers run as two chains, which a processor overlaps.
LONGEST_CHAIN = 9


@dataclass(frozen=True)
class Fit:
    """Makes `weight(x) * (exact(x) - polynomial(x))` small from `low` to `high`, with `terms` coefficients."""

    exact: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    terms: int
    fixed: tuple[float, ...] = ()


def exp(terms: int) -> Fit:
    return Fit(mp.exp, lambda r: mp.exp(-r), -mp.ln2 / 2, mp.ln2 / 2, terms, (1, 1))


def exp_tail(terms: int) -> Fit:
    return Fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), mpf(-0.347), mpf(0.347), terms)


def log_tail(terms: int) -> Fit:
    low, high = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    return Fit(lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f), low, high, terms)


def tail(function: Callable[[Real], Real], head: Callable[[Real], Real], power: int, end: Real, terms: int) -> Fit:
    """(function(x) - head(x)) / x^power as a polynomial in x², for the least relative error of the function."""

    def exact(square: Real) -> Real:
        x = mp.sqrt(square)
        return (function(x) - head(x)) / x**power

    return Fit(exact, lambda square: mp.sqrt(square) ** power / function(mp.sqrt(square)), 0, mpf(end) ** 2, terms)


def odd(function: Callable[[Real], Real], end: Real, *terms: int) -> list[Fit]:
    return [tail(function, lambda x: x, 3, end, count) for count in terms]


def even(function: Callable[[Real], Real], end: Real, *terms: int) -> list[Fit]:
    return [tail(function, lambda _: 1, 2, end, count) for count in terms]


def log_ratio(terms: int) -> Fit:
    return tail(lambda s: 2 * mp.atanh(s), lambda s: 2 * s + 2 * s**3 / 3, 5, 0.1716, terms)


def log_erfc(end: float, terms: int) -> Fit:
    return Fit(lambda t: mp.ln(mp.erfc(1 + t)), lambda t: mp.erfc(1 + t), 0, mpf(end) - 1, terms)


def scaled_erfc(centre: int, end: float, terms: int) -> Fit:
    def scaled(t: Real) -> Real:
        x = centre * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    high = (mpf(end) - centre) / (end + centre)
    return Fit(lambda t: (scaled(t) - 1) * 2 / (1 + t), lambda t: (1 + t) / 2 / scaled(t), -1, high, terms)


# Reduction rounds, and so leaves a little more than π/4.
QUARTER = 0.795
# Where a rounding is close, the grid decides it. These came from the same method on another grid, and stay so that
# f32 exp, ln, tanh and sigmoid keep their bits.
KEPT_EXP = (1, 1, 0.49999994, 0.16666521, 0.041668262, 0.008368675, 0.0013821056)
KEPT_TANH = (-0.33332875, 0.13319056, -0.05256361, 0.016230067)
KEPT_LOG = (-0.4999999, 0.33333945, -0.25001776, 0.19962241, -0.16570318, 0.14916341, -0.14307666, 0.087387525)


def keeping(kept: tuple[float, ...], fits: list[Fit]) -> list[Fit]:
    return [replace(fits[0], fixed=kept), fits[1]]


POLYNOMIALS = {
    "exp": ("eʳ for |r| ≤ ln 2 / 2.", keeping(KEPT_EXP, [exp(7), exp(12)])),
    "exp_tail": ("(eʳ - 1 - r) / r² for |r| ≤ ln 2 / 2.", [exp_tail(6), exp_tail(11)]),
    "sinh_tail": ("(sinh r - r) / r³ in powers of r², for |r| ≤ ln 2 / 2.", odd(mp.sinh, 0.347, 3, 5)),
    "cosh_tail": ("(cosh r - 1) / r² in powers of r², for |r| ≤ ln 2 / 2.", even(mp.cosh, 0.347, 3, 6)),
    "tanh_tail": (
        "(tanh x - x) / x³ in powers of x², for |x| ≤ 9/16.",
        keeping(KEPT_TANH, odd(mp.tanh, 0.5625, 4, 11)),
    ),
    "log_tail": ("(ln(1 + f) - f) / f² for √½ ≤ 1 + f ≤ √2.", [log_tail(9), log_tail(21)]),
    "short_log_tail": ("The same with a term less.", keeping(KEPT_LOG, [log_tail(8), log_tail(20)])),
    "log_ratio": ("(2 atanh s - 2s - 2s³/3) / s⁵ in powers of s², for |s| ≤ 3 - √8.", [log_ratio(3), log_ratio(7)]),
    "sin_tail": ("(sin r - r) / r³ in powers of r², for |r| ≤ π/4.", odd(mp.sin, QUARTER, 3, 6)),
    "cos_tail": ("(cos r - 1) / r² in powers of r², for |r| ≤ π/4.", even(mp.cos, QUARTER, 4, 7)),
    "tan_tail": ("(tan r - r) / r³ in powers of r², for |r| ≤ π/4.", odd(mp.tan, QUARTER, 7, 15)),
    "asin_tail": ("(asin x - x) / x³ in powers of x², for |x| ≤ ½.", odd(mp.asin, 0.5, 5, 12)),
    "atan_tail": ("(atan x - x) / x³ in powers of x², for |x| ≤ 1.", odd(mp.atan, 1, 9, 20)),
    "erf_tail": (
        "(erf x - x) / x in powers of x², for |x| ≤ 1.",
        [tail(mp.erf, lambda x: x, 1, 1, n) for n in (7, 12)],
    ),
    "log_erfc": ("ln erfc(1 + t), from t = 0 to where erf rounds to 1.", [log_erfc(4, 7), log_erfc(6, 18)]),
    "scaled_erfc": (
        "((1 + 2x) exp(x²) erfc x - 1) / w in powers of 2w - 1, where w = x / (x + 2) for f32 and x / (x + 4) for f64.",
        [scaled_erfc(2, 10.1, 10), scaled_erfc(4, 27.3, 22)],
    ),
}
CONSTANTS = {
    "LN_2": ("ln 2", mp.ln2),
    "LOG2_E": ("1 / ln 2", 1 / mp.ln2),
    "LOG10_E": ("1 / ln 10", 1 / mp.ln10),
    "HALF_PI": ("π/2", mp.pi / 2),
    "TWO_THIRDS": ("2/3", mpf(2) / 3),
}


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +mpf(value)


def peaks(errors: list[Real], count: int) -> list[int]:
    """The places of the `count` greatest errors that alternate in sign."""
    places: list[int] = []
    for place, error in enumerate(errors):
        if not places or (error > 0) != (errors[places[-1]] > 0):
            places.append(place)
        elif abs(error) > abs(errors[places[-1]]):
            places[-1] = place
    while len(places) > count:
        places.pop(0 if abs(errors[places[0]]) < abs(errors[places[-1]]) else -1)
    return places


def errors_of(coefficients: list[Real], points: list[tuple[Real, Real, Real]]) -> list[Real]:
    return [weight * (exact - mp.polyval(coefficients[::-1], x)) for x, exact, weight in points]


def minimax(points: list[tuple[Real, Real, Real]], terms: int) -> list[Real]:
    places = [(2 * index + 1) * len(points) // (2 * terms + 2) for index in range(terms + 1)]
    for _ in range(30):
        chosen = [points[place] for place in places]
        rows = [[x**k for k in range(terms)] + [(-1) ** i / weight] for i, (x, _, weight) in enumerate(chosen)]
        *coefficients, level = mp.lu_solve(mp.matrix(rows), mp.matrix([exact for _, exact, _ in chosen]))
        errors = errors_of(coefficients, points)
        places = peaks(errors, terms + 1)
        if len(places) <= terms or max(map(abs, errors)) <= abs(level) * 1.0001:
            break
    return list(coefficients)


def derive(fit: Fit, bits: int) -> tuple[list[Real], Real]:
    """The coefficients, from the lowest power up, and the greatest weighted error."""
    middle, radius = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    grid = [middle - radius * mp.cos(mp.pi * (index + 0.5) / GRID) for index in range(GRID)]
    points = [(x, fit.exact(x), abs(fit.weight(x))) for x in grid]

    def worst(coefficients: list[Real]) -> Real:
        return max(map(abs, errors_of(coefficients, points)))

    done: list[Real] = [rounded(value, bits) for value in fit.fixed]
    rest: list[Real] = []
    while (power := len(done)) < fit.terms:
        left = [(x, (exact - mp.polyval(done[::-1], x)) / x**power, w * abs(x) ** power) for x, exact, w in points]
        refitted = minimax(left, fit.terms - power)
        if not rest or worst(done + refitted) < worst(done + rest):
            rest = refitted
        done.append(rounded(rest.pop(0), bits))
    return done, worst(done)


def literal(value: Real, bits: int) -> str:
    """The fewest digits that give the value back. Rust reads them as an f64, and rounds that for an f32."""
    number = float(value)
    if bits == DOUBLE:
        return repr(number)
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return repr(next(short for short in candidates if struct.pack("f", short) == struct.pack("f", number)))


def wrapped(text: str) -> str:
    return textwrap.fill(text, 120, initial_indent="    ", subsequent_indent="     ", break_on_hyphens=False)


def polynomial_source(name: str, doc: str, fits: list[Fit]) -> str:
    lists, errors = [], []
    for fit, bits in zip(fits, (SINGLE, DOUBLE), strict=True):
        coefficients, error = derive(fit, bits)
        words = [literal(coefficient, bits) for coefficient in coefficients]
        chain = len(words) if len(words) <= LONGEST_CHAIN else 4 - len(words) % 2
        lists.append(wrapped("[" + "; ".join(", ".join(part) for part in (words[:chain], words[chain:]) if part) + "]"))
        errors.append(f"2^{float(mp.log(error, 2)):.1f}")
    head = f"    /// {doc}\n    /// It adds errors of up to {errors[0]} and {errors[1]}.\n    {name}"
    return "\n".join(["polynomial! {", head, *lists, "}"])


def constant_source(name: str, doc: str, value: Real) -> str:
    lines = [f"/// {doc}.", f"pub(super) const {name}: Constant = Constant {{"]
    for field, bits in (("single", SINGLE), ("double", DOUBLE)):
        parts: list[Real] = []
        for _ in range(3):
            parts.append(rounded(value - sum(parts), bits))
        lines.append(f"    {field}: [{', '.join(literal(part, bits) for part in parts)}],")
    return "\n".join([*lines, "};"])


def two_over_pi_source(words: int) -> str:
    with mp.workprec(64 * words + 64):
        digits = f"{int(mp.ldexp(2 / mp.pi, 64 * (words - 1))):0{16 * words}x}"
    table = ", ".join(f"0x{digits[start : start + 16]}" for start in range(0, len(digits), 16))
    head = f"/// The bits of 2/π. The first word is its whole part.\npub(super) const TWO_OVER_PI: [u64; {words}] = ["
    return "\n".join([head, textwrap.indent(textwrap.fill(table, 116), "    "), "];"])


HEAD = """//! Written by `coefficients.py`: change that, and run it.

#![allow(clippy::approx_constant, reason = "each is rounded for its own type")]

use super::lane::{Constant, Lane, horner, polynomial};"""


def main() -> None:
    parts = [HEAD, *(constant_source(name, *entry) for name, entry in CONSTANTS.items()), two_over_pi_source(20)]
    parts += [polynomial_source(name, *entry) for name, entry in POLYNOMIALS.items()]
    Path(__file__).with_suffix(".rs").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
