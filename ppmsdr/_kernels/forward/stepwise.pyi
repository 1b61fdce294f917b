from typing import NamedTuple

from ..._types import Floats, Indices

OTHER: int
ASSOCIATED: int
FREE: int
WIDE: int

class BlockSubset(NamedTuple):
    gain: float
    blocks: Indices
    slopes: Floats

class Costs:
    d: int
    def __init__(
        self,
        sums: Floats,
        tier: Indices,
        size: Indices,
        df: Indices,
        effects: Floats,
        pooled: float,
        n: float,
        rows: int,
        d: int,
    ) -> None: ...
    def total(self, inside: Indices) -> float: ...
    def entry_thresholds(self, inside: Indices) -> Floats: ...

class Stepwise:
    def __init__(
        self, H: Floats, C: Floats, pool: Indices, widths: Indices, count: int, costs: Costs
    ) -> None: ...
    def move(self, j: int) -> None: ...
    def subset(self) -> BlockSubset: ...
    def improvements(self) -> list[BlockSubset]: ...
