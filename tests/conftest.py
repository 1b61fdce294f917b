import matplotlib
import pytest
from dask.distributed import Client, LocalCluster
from hypothesis import HealthCheck, settings
from matplotlib import pyplot

from ppmsdr import load_boston, load_wdbc
from ppmsdr.r import set_seed

matplotlib.use("agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _seeded_and_tidy():
    set_seed(1)
    yield
    pyplot.close("all")


@pytest.fixture
def boston():
    x = load_boston()
    return x, x.pop("medv")


@pytest.fixture
def wdbc():
    x = load_wdbc()
    return x, x.pop("diagnosis")


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, processes=True, **options) as local, Client(local) as client:
        yield client
