from .._types import Floats

def add_similarities(
    left: Floats, right: Floats, metric: str, factor: float, triangle: bool, out: Floats
) -> None: ...
