"""The two data sets that come with ppmSDR."""

from pathlib import Path

import pandas as pd

__all__ = ["load_boston", "load_wdbc"]


def _read(name: str) -> pd.DataFrame:
    """Read one of the CSV files that ship with the package."""
    package = Path(__file__).parent
    # A wheel has the folder inside the package; a checkout has it beside the package.
    folder = package / "data"
    if not folder.is_dir():
        folder = package.parent / "data"
    return pd.read_csv(folder / f"{name}.csv")


def load_boston() -> pd.DataFrame:
    """Load the Boston housing data, as ppmSDR has them.

    This is ``MASS::Boston`` without ``chas``. The column ``b`` encodes a racist assumption of the
    original study. It is here only to reproduce published results.

    Returns
    -------
    DataFrame
        506 census tracts, with 12 predictors and the median home value ``medv``.

    References
    ----------
    Harrison and Rubinfeld (1978). J. Environ. Econ. Manag. 5, 81–102.

    Examples
    --------
    >>> from ppmsdr import load_boston
    >>> load_boston().shape
    (506, 13)
    """
    return _read("boston")


def load_wdbc() -> pd.DataFrame:
    """Load the Wisconsin diagnostic breast cancer data, as ppmSDR has them.

    Ten features of the cell nuclei each come as a mean, a standard error and a worst value.

    Returns
    -------
    DataFrame
        569 biopsies, with 30 measurements and a ``diagnosis`` of "B" (benign) or "M" (malignant).

    References
    ----------
    Street, Wolberg and Mangasarian (1993). Proc. SPIE 1905, 861–870. The data come through the UCI
    Machine Learning Repository.

    Examples
    --------
    >>> from ppmsdr import load_wdbc
    >>> load_wdbc()["diagnosis"].value_counts().to_dict()
    {'B': 357, 'M': 212}
    """
    return _read("wdbc").astype({"diagnosis": "category"})
