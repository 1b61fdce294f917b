from .._model.penalties import Penalty
from .._types import Floats
from .quadratic import QuadraticModel

class NewtonModel(QuadraticModel):
    def minimise(self, penalty: Penalty, tolerance: Floats, tangent: bool = False) -> bool: ...
    def lasso_path(self, grid: Floats, tolerance: Floats) -> tuple[Floats, bool]: ...
