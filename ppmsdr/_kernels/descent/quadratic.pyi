from ..._types import Floats
from .groups import GroupPenalty

class QuadraticModel:
    def __init__(
        self,
        hessians: Floats,
        gradient: Floats,
        theta: Floats,
        penalty: GroupPenalty,
        tolerance: Floats,
    ) -> None: ...
