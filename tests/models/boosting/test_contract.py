from functools import partial

import yanagi as yg
from tests.contract import ModelContract


class TestDefaultRegressor(ModelContract):
    make = yg.BoostingRegressor
    samples_rows = True


class TestDefaultClassifier(ModelContract):
    make = yg.BoostingClassifier
    samples_rows = True


class TestTextbookRegressor(ModelContract):
    make = partial(yg.BoostingRegressor, n_estimators=30)


class TestTextbookClassifier(ModelContract):
    make = partial(yg.BoostingClassifier, n_estimators=30)
