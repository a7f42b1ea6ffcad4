"""How figures are written. An unknown figure is a word, never 0."""

from math import floor, log10

from aspect_ci.compare.headline import rounded

UNKNOWN = "unknown"


def _signed(value: float, digits: str, sign: bool) -> str:
    return ("−" if value < 0 else "+" if sign and value > 0 else "") + digits


def number(value: float | None, sign: bool = False) -> str:
    if value is None:
        return UNKNOWN
    shown = rounded(value)
    return _signed(shown, f"{abs(shown):,.9f}".rstrip("0").rstrip("."), sign)


def tokens(value: float | None, sign: bool = False) -> str:
    if value is None:
        return UNKNOWN
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return number(value / size, sign) + unit
    return number(round(value), sign)


def dollars(value: float | None, sign: bool = False) -> str:
    if value is None:
        return UNKNOWN
    size = abs(round(value, 9))
    places = max(2, 1 - floor(log10(size))) if size else 2
    return _signed(round(value, 9), f"${size:,.{places}f}", sign)


def points(score: float, sign: bool = True) -> str:
    return number(score * 100, sign)


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
