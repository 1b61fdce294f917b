from ..._types import Floats

LOG_SCALES: tuple[float, float]
CENTRE_INFORMATION: float
SCALE_INFORMATION: float
DAMPING: float

def chances(intervals: Floats, eta: Floats) -> Floats: ...
def derivatives(
    intervals: Floats, eta: Floats, of_scale: bool, leverage: Floats | None
) -> tuple[Floats, Floats]: ...
