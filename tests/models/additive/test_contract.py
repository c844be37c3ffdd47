import yanagi as yg
from tests.contract import ModelContract


class TestAdditiveRegressor(ModelContract):
    make = yg.AdditiveRegressor
    samples_rows = True


class TestAdditiveClassifier(ModelContract):
    make = yg.AdditiveClassifier
    samples_rows = True
