from functools import partial

import yanagi as yg
from tests.contract import ModelContract

QUICK = {"width": 16, "depth": 1, "n_networks": 2, "max_steps": 30, "learning_rate": 0.05}


class TestNetworkRegressor(ModelContract):
    make = partial(yg.NetworkRegressor, **QUICK)
    samples_rows = True


class TestNetworkClassifier(ModelContract):
    make = partial(yg.NetworkClassifier, **QUICK)
    samples_rows = True
