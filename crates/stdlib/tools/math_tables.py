"""Derives the constants of `std:math`: `python3 tools/math_tables.py > rt/tables.ceru`."""

from collections.abc import Callable, Sequence

import mpmath as mp

mp.mp.prec = 1500


def split(value: mp.mpf, places: int | None = None) -> tuple[float, float]:
    """Two floats that sum to `value`; the first has `places` binary places, if that is given."""
    high = float(value if places is None else mp.nint(value * 2**places) / 2**places)
    return high, float(value - high)


def fit(function: Callable[[mp.mpf], mp.mpf], end: mp.mpf, terms: int) -> list[float]:
    """A polynomial in the square of `function`'s argument, good from 0 to `end`."""
    highest_first = mp.chebyfit(lambda square: function(mp.sqrt(square)), [0, end**2], terms)
    return [float(coefficient) for coefficient in reversed(highest_first)]


def scalar(doc: str, name: str, value: float) -> None:
    print(f"\n/// {doc}\npub const {name}: f64 = {value!r};")


def pair(doc: str, name: str, values: tuple[float, float]) -> None:
    scalar(doc, name, values[0])
    print(f"pub const {name}_LOW: f64 = {values[1]!r};")


def array(doc: str, name: str, element: str, rows: Sequence[object]) -> None:
    print(f"\n/// {doc}\npub const {name}: [{element}; {len(rows)}] = [")
    for row in rows:
        print(f"    {row},")
    print("];")


def logarithm_row(step: int) -> list[float]:
    inverse = mp.nint(mp.mpf(128) / step * 2048) / 2048
    return [float(inverse), *split(-mp.log(inverse), 42)]


def main() -> None:
    print("// Made by `tools/math_tables.py`. A `_LOW`, or the end of a row, is what rounding left over.")
    pair("ln 2, to 42 binary places.", "LN_2", split(mp.ln2, 42))
    pair("ln 2 / 32, to 42 binary places.", "EXP_STEP", split(mp.ln2 / 32, 42))
    scalar("32 / ln 2.", "EXP_STEPS", float(32 / mp.ln2))
    powers = [list(split(mp.mpf(2) ** (mp.mpf(step) / 32))) for step in range(32)]
    array("2^(i / 32).", "POWERS_OF_TWO", "[f64; 2]", powers)
    logarithms = [logarithm_row(step) for step in range(90, 183)]
    doc = "128 / (90 + i) to 11 binary places, and minus the logarithm of that to 42."
    array(doc, "LOGARITHMS", "[f64; 3]", logarithms)
    pair("1 / ln 2.", "LOG2_E", split(1 / mp.ln2))
    pair("1 / ln 10.", "LOG10_E", split(1 / mp.ln10))

    pair("pi / 2.", "HALF_PI", split(mp.pi / 2))
    pair("pi / 2, to 32 binary places.", "QUADRANT", split(mp.pi / 2, 32))
    scalar("2 / pi.", "QUADRANTS", float(2 / mp.pi))
    print(f"\n/// pi * 2^62.\npub const PI_BITS: u64 = 0x{int(mp.nint(mp.pi * 2**62)):_X};")
    words = [f"0x{int(2 / mp.pi * 2 ** (64 * word)) % 2**64:019_X}" for word in range(21)]
    array("The bits of 2 / pi, from 64 before the point.", "QUADRANTS_BITS", "u64", words)

    reach = mp.pi / 4 * 1.001
    sine = fit(lambda x: (mp.sin(x) - x) / x**3, reach, 7)
    array("(sin x - x) / x^3, in x^2 up to pi / 4.", "SINE", "f64", sine)
    cosine = fit(lambda x: (mp.cos(x) - 1 + x**2 / 2) / x**4, reach, 6)
    array("(cos x - 1 + x^2 / 2) / x^4, likewise.", "COSINE", "f64", cosine)
    arctangent = fit(lambda x: (mp.atan(x) - x) / x**3, mp.mpf(9) / 64, 7)
    array("(atan x - x) / x^3, in x^2 up to 9 / 64.", "ARCTANGENT", "f64", arctangent)
    angles = [list(split(mp.atan(mp.mpf(step) / 32))) for step in range(33)]
    array("atan(i / 32).", "ANGLES", "[f64; 2]", angles)


if __name__ == "__main__":
    main()
