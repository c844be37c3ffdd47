import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import yanagi as yg
from tests.sparse_tables import sparse_table


@pytest.fixture(scope="module")
def diamonds():
    return yg.datasets.diamonds().sample(400, seed=0).to_pandas()


@pytest.fixture(scope="module")
def large():
    return sparse_table(2000, 30_000)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_any_format_and_type_of_number(kind, dtype):
    X, y = sparse_table(60, 8)
    dense = X.toarray().astype(dtype)
    expected = yg.Ridge(1.0).fit(dense.astype(float), y).predict(dense.astype(float))
    np.testing.assert_allclose(yg.Ridge(1.0).fit(kind(dense), y).predict(kind(dense)), expected, atol=1e-7)


def test_duplicates_and_stored_zeros_count_as_in_toarray_and_stay_in_the_users_matrix():
    X = sparse.csr_array(([1.0, 2, 0, 5, 4, -4], [1, 1, 0, 1, 0, 0], [0, 3, 4, 6]), shape=(3, 2))
    y = np.array([1.0, 2, 4])
    np.testing.assert_allclose(yg.Ridge(1.0).fit(X, y).coef_, yg.Ridge(1.0).fit(X.toarray(), y).coef_, atol=1e-9)
    assert X.data.tolist() == [1, 2, 0, 5, 4, -4]


def test_an_index_past_the_last_column_is_refused():
    X = sparse.csr_array(np.eye(3))
    X.indices[2] = 7
    with pytest.raises(yg.YanagiError, match="damaged"):
        yg.Ridge(1.0).fit(X, np.arange(3.0))


@pytest.mark.parametrize("model", [yg.Ridge(1.0), yg.BoostingRegressor(n_estimators=5), yg.ForestRegressor(3)])
def test_one_hot_encoder_in_a_pipeline(diamonds, model):
    X = diamonds[["cut", "color", "clarity"]]
    scores = [
        cross_val_score(make_pipeline(encoder, model), X, diamonds["price"], cv=yg.vfold(2))
        for encoder in (OneHotEncoder(handle_unknown="ignore", sparse_output=is_sparse) for is_sparse in (True, False))
    ]
    np.testing.assert_allclose(*scores, atol=1e-7)


@pytest.mark.parametrize("container", [list, np.array])
def test_texts_are_split_by_our_plans(diamonds, container):
    texts = container([f"{row.cut} stone {row.price}" for row in diamonds.itertuples()])
    pipeline = make_pipeline(TfidfVectorizer(), yg.LogisticRegression(alpha=1, standardize=False))
    assert cross_val_score(pipeline, texts, diamonds["cut"] == "Ideal", cv=yg.vfold(3)).min() > 0.99


def test_a_plan_splits_anything_that_has_a_length():
    ragged = [[1] * (k % 4) for k in range(9)]
    assert sorted(np.concatenate([held for _, held in yg.vfold(3).split(ragged)])) == list(range(9))


@pytest.mark.parametrize(
    ("model", "outcome", "scoring"),
    [(yg.LinearRegression, "price", "neg_mean_absolute_error"), (yg.LogisticRegression, "cut", "neg_log_loss")],
)
def test_a_formula_with_an_outcome_takes_named_scorers(diamonds, model, outcome, scoring):
    table = diamonds[["carat", "depth", outcome]]
    y = table[outcome].to_numpy()
    found = cross_val_score(model(f"{outcome} ~ ."), table, y, scoring=scoring, cv=2)
    np.testing.assert_allclose(found, cross_val_score(model(), table.drop(columns=outcome), y, scoring=scoring, cv=2))


@pytest.mark.parametrize(("formula", "y"), [("log(price) ~ carat", "price"), ("price ~ carat", "depth")])
def test_a_y_that_is_not_what_the_formula_predicts_gets_advice(diamonds, formula, y):
    with pytest.raises(yg.YanagiError, match=r"given twice.*scikit-learn's scorers, pass the values of"):
        yg.LinearRegression(formula).fit(diamonds, diamonds[y])


def test_resampling_a_matrix_too_large_to_fill(large):
    comparison = yg.compare({"ridge": yg.Ridge(), "boosting": yg.BoostingRegressor(n_estimators=9)}, *large, folds=2)
    assert comparison.table["model"][-1] not in ("ridge", "boosting")  # both beat the baseline


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (yg.GaussianProcess(), "GaussianProcess takes a sparse matrix only up to 50,000,000 cells"),
        (yg.Ridge(splines=True), "splines=True would fill in"),
        (yg.Ridge(formula="~ log1p(x0)"), "a formula.* takes a sparse matrix only up to"),
    ],
)
def test_what_needs_the_zeros_refuses_a_large_matrix(large, model, message):
    with pytest.raises(yg.YanagiError, match=message):
        model.fit(*large)


def test_a_few_rows_are_explained(large):
    X, y = large
    model = yg.BoostingRegressor(n_estimators=5).fit(X, y)
    np.testing.assert_array_equal(yg.shap_values(model, X[:4]).values, yg.shap_values(model, X[:4].toarray()).values)
    with pytest.raises(yg.YanagiError, match=r"An explanation.*Pass fewer rows"):
        yg.shap_values(model, X)
