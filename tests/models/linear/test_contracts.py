from functools import partial

import yanagi as yg
from tests.contract import ModelContract, assert_passes_sklearn_checks


class TestLinearRegression(ModelContract):
    make = yg.LinearRegression


class TestRidge(ModelContract):
    make = yg.Ridge
    samples_rows = True

    def test_sklearn_checks_at_a_fixed_alpha(self):
        assert_passes_sklearn_checks(yg.Ridge(alpha=1.0))


class TestLogisticRegression(ModelContract):
    make = yg.LogisticRegression


class TestLogisticRegressionThatPredictsEveryRow(ModelContract):
    make = partial(yg.LogisticRegression, alpha="auto", impute=True, splines=True)
    samples_rows = True

    def test_sklearn_checks(self):
        assert_passes_sklearn_checks(yg.LogisticRegression(alpha=1.0, impute=True))


class TestGLM(ModelContract):
    make = yg.GLM


class TestLasso(ModelContract):
    make = partial(yg.Lasso, [0.3, 0.03])
    samples_rows = True

    def test_sklearn_checks(self):
        assert_passes_sklearn_checks(yg.ElasticNet(0.01))
