"""A model uses an offset or refuses it, by whichever way the rows reach it."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import yanagi as yg
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.foreign.adapter import adapted
from yanagi.models.internals import fit_dataset, fit_prepared, prepare

TABLE = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), ["x", "known", "y"])
MODELS = [
    yg.LinearRegression(),
    yg.ForestRegressor(),
    yg.Blend({"ridge": yg.Ridge()}),
    yg.Workflow(yg.Recipe(), yg.Ridge()),
    adapted(Ridge()),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_an_offset_is_refused(model):
    dataset = Dataset.of(TABLE, y="y", offset="known")
    with pytest.raises(yg.YanagiError, match="takes no offset"):
        fit_prepared(model, prepare(model, dataset))
    with pytest.raises(yg.YanagiError, match="takes no offset"):
        fit_dataset(model, dataset)


@pytest.mark.parametrize("model", [yg.ForestRegressor, yg.TreeRegressor, yg.GaussianProcess])
def test_an_offset_in_a_formula_is_refused(model):
    with pytest.raises(yg.YanagiError, match="takes no offset"):
        model(formula="y ~ x + offset(known)").fit(TABLE)


def test_a_network_with_an_offset_learns_what_is_left_of_the_outcome():
    settings = {"n_networks": 2, "width": 8, "max_steps": 30}
    with_offset = yg.NetworkRegressor("y ~ x + offset(known)", **settings).fit(TABLE)
    of_the_rest = yg.NetworkRegressor("I(y - known) ~ x", **settings).fit(TABLE)
    expected = of_the_rest.predict(TABLE) + TABLE["known"].to_numpy()
    np.testing.assert_allclose(with_offset.predict(TABLE), expected, atol=1e-4)


def test_an_offset_that_replaces_the_models_own_keeps_the_words_of_a_text():
    moods = np.where(np.arange(200) % 2, "great", "poor")
    words = ["room", "view", "bed", "staff", "food", "pool", "lift", "bar"]
    random = np.random.default_rng(0)
    notes = [" ".join([mood, *random.choice(words, 4)]) for mood in moods]
    table = {"known": np.linspace(0, 1, 200), "note": notes, "y": np.linspace(0, 1, 200) + (moods == "great")}
    model = yg.BoostingRegressor("y ~ . + offset(known)").fit(table)
    learned = model.predict({"note": notes}, offset=0)
    assert np.allclose(learned, model.predict(table) - table["known"])
    assert np.ptp(learned) > 0.5
