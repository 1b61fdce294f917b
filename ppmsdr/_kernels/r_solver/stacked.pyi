from ..._machines.model.penalties import Penalty
from ..._types import Floats
from .surrogate import Surrogate

class StackedRegression:
    entry: float
    def __init__(self, surrogate: Surrogate, spread: Floats, C: float) -> None: ...
    def run(self, penalty: Penalty, max_iter: int, centred: bool) -> tuple[Floats, int, bool]: ...
