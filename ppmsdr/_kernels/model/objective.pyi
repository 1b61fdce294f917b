from ..._machines.model.penalties import Penalty
from ..._types import Floats
from .design import Design

class Objective:
    design: Design
    h: int
    def __init__(
        self,
        design: Design,
        y: Floats,
        machines: Floats,
        shape: str,
        C: float,
        weights: Floats | None,
    ) -> None: ...
    def value(self, theta: Floats, penalty: Penalty) -> float: ...
    def unpenalised(self, scores: Floats, intercepts: Floats) -> float: ...

class SmoothPart:
    def __init__(
        self, objective: Objective, multipliers: Floats | None, stiffness: float
    ) -> None: ...
    def derivatives(self, scores: Floats, intercepts: Floats) -> tuple[float, Floats, Floats]: ...
    def slope(
        self,
        scores: Floats,
        intercepts: Floats,
        score_step: Floats,
        intercept_step: Floats,
        length: float,
    ) -> tuple[float, float]: ...
