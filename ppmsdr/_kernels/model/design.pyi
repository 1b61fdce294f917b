from ..._types import Floats, Indices

def centre(x: Floats, rows: Indices) -> tuple[Floats, Floats]: ...

class Design:
    array: Floats
    n: int
    m: int
    def __init__(self, array: Floats) -> None: ...
    def grams(self, weights: Floats, variance: float) -> Floats: ...
