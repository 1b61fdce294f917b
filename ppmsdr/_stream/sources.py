"""Goes through all batches of an iterable, a lazy table or a Dask collection."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from .._input.frames import batches_of, is_table
from .._search.jobs import Jobs, one_blas_thread
from ..exceptions import Held, release_warnings, with_warnings_held
from .moments import Moments, merged
from .reading import Reader


def read_all(
    reader: Reader, batches: Any, y: Any, earlier: Moments | None, jobs: Jobs
) -> Moments | None:
    """Add the sums of all batches to the `earlier` ones. None means that there are no rows.

    Only a Dask collection may have its `y` apart.
    """
    is_pair = isinstance(batches, tuple) and len(batches) == 2
    if y is None and is_pair and _is_dask(batches[0]):
        batches, y = batches
    if _is_dask(batches):
        return _read_on_workers(reader, batches, y, earlier)

    lazy_batches = batches_of(batches)
    if lazy_batches is not None:
        batches = lazy_batches
    if y is not None or _is_in_memory(batches) or not np.iterable(batches):
        raise TypeError(
            "batches must be an iterable of (x, y), or a lazy table. Use ppm for data in memory."
        )

    total = earlier
    for number, batch in enumerate(jobs.progress(batches, "Batches"), 1):
        n_seen = 0 if total is None else total.n
        try:
            total = merged(total, reader.read(batch, y=None, earlier=total, n_seen=n_seen))
        except TypeError as error:
            raise TypeError(f"Batch {number}: {error}") from error
        except ValueError as error:
            raise ValueError(f"Batch {number}: {error}") from error
    return total


def _is_dask(value: Any) -> bool:
    return hasattr(value, "dask")


def _is_in_memory(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_table(value)


def _read_on_workers(reader: Reader, x: Any, y: Any, earlier: Moments | None) -> Moments | None:
    """Reduce each partition of a Dask collection where it lies, and add the sums up in a tree."""
    from dask import delayed

    if y is None and reader.y_column is None:
        raise TypeError(
            "A Dask collection needs y: the name of a column, or a Dask series or array."
        )
    partitions = _paired_partitions(x, y)
    read = delayed(_read_partition)

    # The first partition with rows sets the columns and levels, as a first batch does.
    while earlier is None and partitions:
        x_part, y_part = partitions.pop(0)
        earlier, held = read(reader, x_part, y_part, earlier=None, n_seen=0).compute()
        release_warnings(held)
    if earlier is None or not partitions:
        return earlier

    # The workers need only the layout of the earlier sums, so the sums are not sent.
    layout = replace(earlier, grams=earlier.grams[:0], sums=earlier.sums[:0])
    shared_layout = delayed(layout, traverse=False)
    # `n_seen` sets the fold of a partition's first row. The true count is unknown, so the index k
    # stands in for it. That keeps the partitions from all starting with the same fold.
    parts = [
        read(reader, x_part, y_part, earlier=shared_layout, n_seen=earlier.n + k)
        for k, (x_part, y_part) in enumerate(partitions)
    ]
    while len(parts) > 1:
        no_rows: tuple[None, list[object]] = (None, [])
        pairs = itertools.zip_longest(parts[::2], parts[1::2], fillvalue=no_rows)
        parts = [delayed(_merged_partitions)(first, second) for first, second in pairs]
    later, held = parts[0].compute()
    release_warnings(held)
    return merged(earlier, later)


def _paired_partitions(x: Any, y: Any) -> list[tuple[Any, Any]]:
    """List each delayed partition of x with that of y, or with None if there is no y."""
    if y is None:
        return [(x_part, None) for x_part in _partitions(x, optimize=True)]

    if hasattr(x, "chunks") and hasattr(y, "chunks"):  # Both are arrays.
        x = x.rechunk({1: -1})  # A partition must hold whole rows.
        has_known_rows = not np.isnan(x.shape[0])
        if y.chunks[0] != x.chunks[0] and has_known_rows:
            y = y.rechunk({0: x.chunks[0]})
    # Optimised apart, x and y of one frame would each get a shuffle or partitions of their own.
    x_parts = _partitions(x, optimize=False)
    y_parts = _partitions(y, optimize=False)
    if len(x_parts) != len(y_parts):
        raise ValueError(
            f"x has {len(x_parts)} partitions but y has {len(y_parts)}. They must match."
        )
    return list(zip(x_parts, y_parts, strict=True))


def _partitions(collection: Any, optimize: bool) -> list[Any]:
    """List the delayed partitions of a Dask table, or the blocks of a Dask array."""
    parts = collection.to_delayed(optimize_graph=optimize)
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def _read_partition(
    reader: Reader, x: Any, y: Any, earlier: Moments | None, n_seen: int
) -> tuple[Moments | None, Held]:
    with one_blas_thread():
        return with_warnings_held(reader.read, x, y, earlier, n_seen)


def _merged_partitions(
    first: tuple[Moments | None, Held], second: tuple[Moments | None, Held]
) -> tuple[Moments | None, Held]:
    first_sums, first_held = first
    second_sums, second_held = second
    return merged(first_sums, second_sums), first_held + second_held
