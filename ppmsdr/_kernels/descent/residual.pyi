from ..._types import Floats
from .groups import GroupPenalty

class ResidualModel:
    def __init__(
        self,
        columns: Floats,
        v: Floats,
        variance: float,
        bounds: Floats,
        residuals: Floats,
        theta: Floats,
        penalty: GroupPenalty,
        tolerance: Floats,
    ) -> None: ...
    def sweep(self) -> float: ...
