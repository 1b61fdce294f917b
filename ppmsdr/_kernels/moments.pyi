from .._types import Floats

def add_batch(
    x: Floats,
    y: Floats,
    origin: Floats,
    edges: Floats,
    seen: int,
    by_content: bool,
    grams: Floats,
    sums: Floats,
) -> None: ...
