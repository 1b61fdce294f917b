"""How R prints numbers and matrices."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

# R's default for options(width).
CONSOLE_WIDTH = 80


def format_numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """Write numbers as R prints a column, to at most `digits` significant digits.

    All share one notation, with the fewest decimals that show each of them. The notation is fixed
    unless scientific is strictly narrower.
    """
    numbers = [float(value) + 0.0 for value in values]  # Adding 0 turns −0 into 0.
    fixed_decimals = 0
    scientific_decimals = 0
    for number in numbers:
        mantissa, _, exponent = f"{abs(number):.{digits - 1}e}".partition("e")
        decimals = len(mantissa[2:].rstrip("0"))  # The mantissa has the form d.ddd.
        scientific_decimals = max(scientific_decimals, decimals)
        # NaN and the infinities have no exponent.
        fixed_decimals = max(fixed_decimals, decimals - int(exponent or 0))
    fixed = [f"{number:.{fixed_decimals}f}" for number in numbers]
    scientific = [f"{number:.{scientific_decimals}e}" for number in numbers]
    return scientific if max(map(len, scientific)) < max(map(len, fixed)) else fixed


def _console_width(text: str) -> int:
    """Count the console cells of a text: two for a wide character, and none for an accent."""
    width = 0
    for character in text:
        if not unicodedata.combining(character):
            is_wide = unicodedata.east_asian_width(character) in ("W", "F")
            width += 2 if is_wide else 1
    return width


def format_matrix(
    columns: Iterable[Iterable[float]], row_names: Sequence[str], column_names: Sequence[str]
) -> list[str]:
    """Return the lines of a matrix as R prints it.

    A matrix that is wider than the console wraps into blocks of columns, each with the row names.
    """
    label_width = max(map(_console_width, row_names))
    labels = [name + " " * (label_width - _console_width(name)) for name in ["", *row_names]]
    lines: list[str] = []
    block = labels
    block_width = label_width
    for name, column in zip(column_names, columns, strict=True):
        cells = [name, *format_numbers(column)]
        width = 1 + max(map(len, cells))
        has_columns = block_width > label_width
        if has_columns and block_width + width > CONSOLE_WIDTH:
            lines += block
            block = labels
            block_width = label_width
        block = [line + cell.rjust(width) for line, cell in zip(block, cells, strict=True)]
        block_width += width
    return lines + block


def wrap(text: str) -> list[str]:
    """Break a text into lines, as R's ``strwrap(text, 80, exdent = 2)``."""
    return textwrap.wrap(
        text,
        width=CONSOLE_WIDTH - 1,  # R's lines stay strictly below the width.
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
