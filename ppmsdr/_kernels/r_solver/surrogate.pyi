from ..._machines.solvers.r.surrogate import Recipe
from ..._types import Floats
from ..model.design import Design
from ..model.objective import Objective

class Surrogate:
    def __init__(self, objective: Objective, recipe: Recipe) -> None: ...

class GramSurrogate(Surrogate): ...

class ResidualSurrogate(Surrogate):
    def __init__(
        self, objective: Objective, recipe: Recipe, reduced: Design | None, basis: Floats | None
    ) -> None: ...
