"""pandas objects whose indexes hold the same labels in another order are never paired by position."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import yanagi as yg

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RNG.normal(size=60), "z": RNG.normal(size=60)})
TABLE["y"] = 2 * TABLE["x"]
BESIDE = pd.Series(np.arange(60) // 6 + 1)
SORTED = TABLE.sort_values("x")
X = SORTED[["x", "z"]]
Y = TABLE["y"]


def line():
    return yg.LinearRegression("y ~ x + z")


def fitted():
    return line().fit(TABLE)


TAKERS = {
    "fit": lambda **beside: line().fit(SORTED, **beside),
    "workflow": lambda **beside: yg.Workflow(yg.Recipe("y ~ ."), Ridge()).fit(SORTED, **beside),
    "cross_validate": lambda **beside: yg.cross_validate(line(), SORTED, **beside),
    "own folds": lambda **beside: yg.cross_validate(line(), SORTED, folds=yg.vfold(3), **beside),
    "compare": lambda **beside: yg.compare({"a": line()}, SORTED, **beside),
    "tune": lambda **beside: yg.tune(yg.Ridge(formula="y ~ ."), SORTED, **beside),
    "fit_many": lambda **beside: yg.fit_many(line(), SORTED.assign(shop=1), by="shop", **beside),
}

CALLS = {
    "y": lambda: yg.Ridge().fit(X, Y),
    "y as a frame": lambda: yg.TreeRegressor().fit(X, Y.to_frame()),
    "y and weights beside an array": lambda: yg.Ridge().fit(X.to_numpy(), SORTED["y"], BESIDE),
    "y beside a dict": lambda: yg.Ridge().fit(dict(X), Y),
    "a dict of columns": lambda: fitted().predict({"x": X["x"], "z": TABLE["z"]}),
    "text labels": lambda: yg.Ridge().fit(X.rename(index=str), Y.rename(index=str)),
    "repeated labels": lambda: yg.Ridge().fit(X.rename(index=BESIDE), Y.rename(index=BESIDE)),
    "two levels": lambda: yg.Ridge().fit(X.set_index("z", append=True), TABLE.set_index("z", append=True)["y"]),
    "validation": lambda: yg.BoostingRegressor().fit(X, SORTED["y"], X_val=X, y_val=Y),
    "score": lambda: fitted().score(X, Y),
    "augment": lambda: fitted().augment(X, Y),
    "calibrate": lambda: fitted().calibrate(SORTED, predictions=Y),
    "intervals": lambda: fitted().predict_interval(X, sample_weight=BESIDE),
    "evaluate": lambda: yg.evaluate(fitted(), X, y=Y),
    "evaluate by": lambda: yg.evaluate(fitted(), SORTED, by=BESIDE),
    "cross_validate": lambda: yg.cross_validate(Ridge(), X, y=Y),
    "time beside y": lambda: yg.cross_validate(Ridge(), X.to_numpy(), y=SORTED["y"], time=BESIDE),
    "split": lambda: yg.initial_split(SORTED, strata=BESIDE),
    "folds": lambda: yg.time_folds(3, BESIDE).split(SORTED),
    "prep": lambda: yg.Recipe().normalize().prep(X, Y),
    "many augment": lambda: yg.fit_many(line(), TABLE.assign(s=BESIDE > 5), by="s").augment(X.assign(s=BESIDE > 5), Y),
    "importance": lambda: yg.permutation_importance(fitted(), X, y=Y),
    "dependence": lambda: yg.partial_dependence(fitted(), X, "x", by=BESIDE),
    "ale": lambda: yg.ale(fitted(), X, "x", sample_weight=BESIDE),
    "performance": lambda: yg.plot_performance(fitted(), X, y=Y),
    "analyze weights": lambda: yg.analyze(SORTED, "y", weights=BESIDE),
    "analyze time": lambda: yg.analyze(SORTED, "y", time=BESIDE),
}


@pytest.mark.parametrize("role", ["sample_weight", "groups", "time"])
@pytest.mark.parametrize("taker", TAKERS)
def test_weights_groups_and_time_in_another_order_are_refused(taker, role):
    with pytest.raises(yg.YanagiError, match=f"index of {role} has the same labels"):
        TAKERS[taker](**{role: BESIDE})


@pytest.mark.parametrize("call", CALLS)
def test_every_way_in_refuses_another_order(call):
    with pytest.raises(yg.YanagiError, match="same labels"):
        CALLS[call]()


@pytest.mark.parametrize("y", [SORTED["y"], SORTED["y"].to_numpy(), SORTED["y"].set_axis(np.arange(100, 160))])
def test_the_same_order_or_other_labels_pair_by_position(y):
    assert yg.LinearRegression().fit(X, y).coef_[0] == pytest.approx(2)
