import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import yanagi as yg
from yanagi.selection.splits import split_rows


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "id": np.arange(1000),
            "shop": [f"s{k}" for k in rng.geometric(0.05, 1000)],
            "day": rng.integers(100, size=1000),
            "sales": rng.lognormal(size=1000),
            "kind": rng.permutation(["a"] * 900 + ["b"] * 90 + ["c"] * 10),
        }
    )


def test_a_split_holds_every_row_once_in_the_callers_type(visits):
    for data in (visits, visits.to_pandas(), visits.select("id", "day").to_numpy()):
        parts = yg.initial_split(data, 0.6, validation=0.25)
        assert [type(part) for part in parts] == [type(data)] * 3
        assert [len(part) for part in parts] == [600, 250, 150]
        assert sorted(np.concatenate([np.asarray(part)[:, 0] for part in parts])) == list(range(1000))


def test_the_seed_decides_and_the_frame_type_does_not(visits):
    rows = split_rows(visits, strata="kind", groups="shop")[1]
    assert np.array_equal(rows, split_rows(visits.to_pandas(), strata="kind", groups="shop")[1])
    assert not np.array_equal(rows, split_rows(visits, strata="kind", groups="shop", random_state=1)[1])


@pytest.mark.parametrize("seed", range(3))
def test_strata_keep_their_proportions(visits, seed):
    _, test = yg.initial_split(visits, strata="kind", random_state=seed)
    assert dict(test["kind"].value_counts().rows()) == {"a": 180, "b": 18, "c": 2}
    _, test = yg.initial_split(visits, strata="sales", random_state=seed)
    assert (test["sales"] > visits["sales"].quantile(0.9, "linear")).sum() == 20
    for fold in yg.vfold(10, strata="kind", random_state=seed).split(visits):
        assert dict(visits[fold.assessment]["kind"].value_counts().rows()) == {"a": 90, "b": 9, "c": 1}


def test_groups_are_never_divided(visits):
    folds = [split_rows(visits, groups="shop")]
    for plan in (yg.group_vfold(5, "shop", repeats=2), yg.vfold(5, groups="shop", strata="kind")):
        folds += plan.split(visits)
    assert all(abs(len(assessment) - 200) < 25 for _, assessment in folds)
    for analysis, assessment in folds + yg.bootstraps(3, groups="shop").split(visits):
        assert not set(visits["shop"][analysis]) & set(visits["shop"][assessment])


def test_time_runs_forward_and_a_moment_stays_together(visits):
    train, validation, test = yg.initial_split(visits, 0.6, time="day", validation=0.2)
    assert train["day"].max() < validation["day"].min() <= validation["day"].max() < test["day"].min()
    for analysis, assessment in yg.time_folds(4, "day", gap=2, window=10).split(visits):
        assert visits["day"][assessment].min() - visits["day"][analysis].max() == 3
        assert visits["day"][analysis].n_unique() == 10
    assert [fold.assessment.tolist() for fold in yg.time_folds(2).split(visits[:6])] == [[2, 3], [4, 5]]


def test_each_repeat_assesses_every_row_once(visits):
    folds = yg.vfold(7, repeats=2).split(visits)
    assert np.array_equal(np.bincount(np.concatenate([fold.assessment for fold in folds])), np.full(1000, 2))
    assert all(sorted([*analysis, *assessment]) == list(range(1000)) for analysis, assessment in folds)
    assert not np.array_equal(folds[0].assessment, folds[7].assessment)


def test_a_bootstrap_assesses_the_rows_never_drawn(visits):
    for analysis, assessment in yg.bootstraps(5, strata="kind").split(visits):
        assert set(assessment) == set(range(1000)) - set(analysis)
        assert 320 < len(assessment) < 420
        assert dict(visits[analysis]["kind"].value_counts().rows()) == {"a": 900, "b": 90, "c": 10}


def test_folds_serve_scikit_learn():
    x = np.arange(30.0)[:, None]
    assert cross_val_score(LinearRegression(), x, 2 * x[:, 0], cv=yg.vfold(3)) == pytest.approx([1, 1, 1])


def test_tiny_tables_leave_no_part_empty():
    assert [len(part) for part in yg.initial_split(pd.DataFrame({"x": [1, 2, 3]}), 0.9, validation=0.05)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda data: yg.initial_split(data, 80), "prop must be"),
        (lambda data: yg.initial_split(data, 0.8, validation=0.2), "validation must be"),
        (lambda data: yg.initial_split(data, strata="knd"), "Did you mean 'kind'"),
        (lambda data: yg.initial_split(data, time="day", groups="shop"), "cannot follow"),
        (lambda data: yg.initial_split(data[:1]), "1 row"),
        (lambda data: yg.vfold(data), "takes no table"),
        (lambda data: yg.vfold(1), "at least 2"),
        (lambda data: yg.group_vfold(5).split(data), "needs the groups"),
        (lambda data: yg.group_vfold(5, "kind").split(data), "3 groups"),
        (lambda data: yg.time_folds(5, "day", gap=50).split(data), "nothing to fit"),
    ],
)
def test_mistakes_are_named(visits, mistake, message):
    with pytest.raises(yg.YanagiError, match=message):
        mistake(visits)


def test_many_numbered_classes_are_strata_each():
    classes = np.random.default_rng(0).permutation(np.arange(1000) % 50)
    for fold in yg.vfold(5, strata=classes).split(classes[:, None]):
        assert (np.bincount(classes[fold.assessment], minlength=50) == 4).all()


def test_folds_of_very_many_groups_are_even_beside_a_huge_one():
    groups = np.append(np.random.default_rng(0).integers(30_000, size=90_000), np.full(30_000, -1))
    held = [fold.assessment for fold in yg.group_vfold(5, groups).split(groups[:, None])]
    np.testing.assert_allclose(sorted(map(len, held)), [22_500] * 4 + [30_000], rtol=0.01)
    assert sum(len(set(groups[rows])) for rows in held) == len(set(groups))
