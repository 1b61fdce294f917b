"""How R prints numbers and matrices."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

CONSOLE_WIDTH = 80


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One notation for all values, with the fewest digits that show each of them.

    The notation is fixed unless scientific is strictly narrower.
    """
    numbers = [float(value) + 0.0 for value in values]
    decimals = significant = 0
    for number in numbers:
        mantissa, _, exponent = f"{abs(number):.{digits - 1}e}".partition("e")
        needed = len(mantissa[2:].rstrip("0"))
        significant = max(significant, needed)
        decimals = max(decimals, needed - int(exponent or 0))
    fixed = [f"{number:.{decimals}f}" for number in numbers]
    scientific = [f"{number:.{significant}e}" for number in numbers]
    return scientific if max(map(len, scientific)) < max(map(len, fixed)) else fixed


def _width(text: str) -> int:
    """Console cells: two for a wide character, none for an accent."""
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def format_matrix(
    columns: Iterable[Iterable[float]], row_names: Sequence[str], column_names: Sequence[str]
) -> list[str]:
    """The lines of a printed matrix. A wide one wraps into blocks of columns."""
    margin = max(map(_width, row_names))
    labels = [name + " " * (margin - _width(name)) for name in ["", *row_names]]
    lines: list[str] = []
    block, used = labels, margin
    for name, column in zip(column_names, columns, strict=True):
        cells = [name, *format_numbers(column)]
        width = 1 + max(map(len, cells))
        if used > margin and used + width > CONSOLE_WIDTH:
            lines += block
            block, used = labels, margin
        block = [line + cell.rjust(width) for line, cell in zip(block, cells, strict=True)]
        used += width
    return lines + block


def wrap(text: str) -> list[str]:
    """R's ``strwrap(text, 80, exdent = 2)``."""
    return textwrap.wrap(
        text,
        CONSOLE_WIDTH - 1,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
