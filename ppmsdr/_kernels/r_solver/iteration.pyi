from ..._machines.model.penalties import Penalty
from ..._types import Floats
from .surrogate import Surrogate

class Iteration:
    entry: float
    def __init__(
        self,
        surrogate: Surrogate,
        spread: Floats,
        rate: float,
        inertia: float,
        curvature: float,
        line_search: bool,
        max_halving: int,
    ) -> None: ...
    def run(
        self, penalty: Penalty, max_iter: int
    ) -> tuple[Floats, int, str, list[tuple[float, float]]]: ...
    def recent_steps(self, done: int) -> tuple[float, float]: ...
