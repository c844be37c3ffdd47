"""What every model promises. Subclass `ModelContract` in a model's tests and give `make`:

class TestForestRegressor(ModelContract):
    make = partial(yg.ForestRegressor, n_estimators=20)
    samples_rows = True
"""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.utils.estimator_checks import check_estimator

import yanagi as yg

ODD_NAMES = ["mass [kg]", "a,b", "x<3", "気温（℃）", "a b", "a_b", "class", "a`b"]


def assert_passes_sklearn_checks(model, samples_rows=False):
    """All of `check_estimator`. Only a model that samples rows or tunes itself is excused weight equivalence."""
    of_weights = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    excused = dict.fromkeys(of_weights if samples_rows else [], "rows are drawn at random")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(model, expected_failed_checks=excused, on_fail=None)
    assert {r["check_name"]: repr(r["exception"])[:600] for r in results if r["status"] == "failed"} == {}


def raw(model, data):
    """Values or probabilities."""
    return model.predict_proba(data) if hasattr(model, "classes_") else model.predict(data)


def same(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


def messages(call):
    """What `call` returns, and yanagi's warnings meanwhile."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    return result, [str(warning.message) for warning in caught if warning.category is yg.YanagiWarning]


class ModelContract:
    make = None
    """Takes settings such as `formula=`, and returns a quick model."""
    samples_rows = False
    """Whether it samples rows or tunes itself."""
    saves = True

    def model(self, **settings):
        return type(self).make(**settings)

    @pytest.fixture
    def shops(self):
        random = np.random.default_rng(0)
        x, shop = random.normal(size=120), random.integers(3, size=120)
        y = x + shop + random.normal(size=120)
        y = np.where(y > 1, "yes", "no") if is_classifier(self.model()) else y
        return pl.DataFrame({"x": x, "shop": np.array(["a", "b", "c"])[shop], "y": y})

    @pytest.fixture
    def fitted(self, shops):
        return self.model(formula="y ~ .").fit(shops)

    def reloaded(self, model, folder):
        if not self.saves:
            return pickle.loads(pickle.dumps(model))
        model.save(folder / "model.yanagi")
        return yg.load(folder / "model.yanagi")

    def test_sklearn_checks(self):
        assert_passes_sklearn_checks(self.model(), self.samples_rows)

    def test_levels_are_matched_by_value(self, fitted, shops):
        only_c = shops.filter(shop="c")
        expected = raw(fitted, shops)[(shops["shop"] == "c").to_numpy()]
        same(raw(fitted, only_c), expected)
        same(raw(fitted, only_c.cast({"shop": pl.Enum(["c", "b", "a"])})), expected)
        same(raw(fitted, only_c.to_pandas().astype({"shop": pd.CategoricalDtype(["c", "b", "a"])})), expected)

    def test_an_unseen_level_warns_once_and_spares_other_rows(self, fitted):
        new = pl.DataFrame({"x": [0.5] * 4, "shop": ["a", "new", "new", "c"]})
        predictions, said = messages(lambda: raw(fitted, new))
        assert len(said) == 1 and all(part in said[0] for part in ("'shop'", "'new'", "2 rows"))
        same(predictions[[0, 3]], raw(fitted, new[[0, 3]]))

    def test_case_and_outer_spaces_are_forgiven(self, fitted):
        predictions, said = messages(lambda: raw(fitted, pl.DataFrame({"x": [0.5, 0.5], "shop": ["A ", "a"]})))
        assert len(said) == 1
        same(predictions[0], predictions[1])

    def test_columns_are_matched_by_name(self, fitted, shops):
        same(raw(fitted, shops.select("shop", pl.lit(1).alias("extra"), "x")), raw(fitted, shops))
        with pytest.raises(yg.YanagiError, match="'shop'"):
            fitted.predict(shops.drop("shop"))

    def test_a_row_alone_predicts_as_in_a_batch(self, fitted):
        batch = pl.DataFrame({"x": [0.5, 1.0], "shop": [None, "b"]})
        same(raw(fitted, pd.DataFrame({"x": [0.5], "shop": [np.nan]})), raw(fitted, batch)[:1])
        same(raw(fitted, batch[1:]), raw(fitted, batch)[1:])
        assert len(fitted.predict(batch[:0])) == 0

    def test_odd_names_survive(self, shops, tmp_path):
        random = np.random.default_rng(1)
        data = shops.select("y", **{name: pl.col("x") + random.normal(size=120) for name in ODD_NAMES})
        model = self.model(formula="y ~ " + " + ".join(f"`{name.replace('`', '``')}`" for name in ODD_NAMES)).fit(data)
        loaded = self.reloaded(model, tmp_path)
        assert loaded.schema_.names == ODD_NAMES
        assert_array_equal(raw(loaded, data), raw(model, data))
        assert loaded.tidy().equals(model.tidy()) and loaded.glance().equals(model.glance())

    @pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
    def test_every_frame_type_and_kind_of_gap_gives_one_model(self, shops):
        row = pl.int_range(pl.len())
        data = shops.with_columns(
            shop=pl.when(row % 11 > 0).then("shop"),
            count=pl.when(row % 13 > 0).then(row % 5),
            flag=pl.when(row % 17 > 0).then(row % 2 == 0),
            day=pl.when(row % 19 > 0).then((row * 7 % 23 + 19000).cast(pl.Date)),
        )
        expected = raw(self.model(formula="y ~ .").fit(data), data)
        frame = data.to_pandas()
        for other in (
            frame,
            frame.convert_dtypes(),
            frame.astype(object),
            data.to_pandas(use_pyarrow_extension_array=True),
        ):
            assert_array_equal(raw(self.model(formula="y ~ .").fit(other), other), expected)
        cells = np.array(data.drop("y").rows(), object)
        assert_array_equal(raw(self.model().fit(cells, data["y"].to_list()), cells), expected)

    def test_labels_keep_their_values_and_type(self, shops, tmp_path):
        if not is_classifier(self.model()):
            with pytest.raises(yg.YanagiError, match="numeric outcome"):
                self.model(formula="shop ~ x").fit(shops)
            return
        for labels in (["no", "yes"], [False, True], [-1, 1], [2, 10, 30]):
            y = [labels[k % len(labels)] for k in range(len(shops))]
            model = self.reloaded(self.model().fit(shops.drop("y"), y), tmp_path)
            assert model.classes_.tolist() == labels and model.outcome_.positive_class == labels[-1]
            assert {type(label) for label in model.predict(shops).tolist()} == {type(labels[0])}
        assert self.model(formula="y ~ .", positive="no").fit(shops).outcome_.positive_class == "no"

    def test_a_gap_in_the_outcome_is_left_out_with_a_count(self, shops):
        data = shops.with_columns(y=pl.when(pl.int_range(pl.len()) >= 3).then("y"))
        model, said = messages(lambda: self.model(formula="y ~ .").fit(data))
        assert len(said) == 1 and "3 rows" in said[0]
        same(raw(model, shops), raw(self.model(formula="y ~ .").fit(shops[3:]), shops))

    def test_weights(self, fitted, shops):
        junk = shops[:1].with_columns(x=pl.lit(1e6), shop=pl.lit("junk"))
        data = pl.concat([junk, shops]).with_columns(w=pl.Series([0] + [1] * 120))
        model = self.model(formula="y ~ .").fit(data, sample_weight="w")
        assert model.schema_ == fitted.schema_
        same(raw(model, shops), raw(fitted, shops))
        same(raw(self.model(formula="y ~ .").fit(shops, sample_weight=[0.001] * 120), shops), raw(fitted, shops))
        for weights in ([-1] + [1] * 119, [np.nan] + [1] * 119, [0] * 120):
            with pytest.raises(yg.YanagiError, match="weight"):
                self.model(formula="y ~ .").fit(shops, sample_weight=weights)

    def test_augment_overwrites_nothing_and_keeps_the_frame_type(self, fitted, shops):
        frame = shops.to_pandas().assign(fitted="mine").set_axis([7] * 120)
        result = fitted.augment(frame)
        assert result[frame.columns].equals(frame) and "fitted_2" not in frame
        assert_array_equal(result["fitted_2"], fitted.predict(shops))
        assert isinstance(fitted.augment(shops), pl.DataFrame)

    def test_a_transform_in_the_formula_is_replayed(self, shops, tmp_path):
        model = self.model(formula="y ~ I(scale(x)^2) + exp(x) + shop").fit(shops)
        assert model.schema_.names == ["x", "shop"] and not model.factors_.plain
        same(raw(self.reloaded(model, tmp_path), shops[5:6]), raw(model, shops)[5:6])
