from ..._types import Floats

ROUGHNESS: Floats

def best_roughness(gram: Floats, moments: Floats, k: int) -> float: ...
def normal_equations(
    terms: Floats, axes: Floats, information: Floats, score: Floats, eta: Floats
) -> tuple[Floats, Floats]: ...
def solve_with_priors(
    gram: Floats, moments: Floats, q: int, k: int, precision: float, roughness: float
) -> tuple[Floats, Floats, float, float]: ...
