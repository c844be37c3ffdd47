import ast
import pickle
import warnings
from pathlib import Path
from string import Formatter

import numpy as np
import pytest

import yanagi as yg
from yanagi.core.catalogue import SENTENCES
from yanagi.core.notices import Examples, Notice, collected, topic, totalled, warn

SOURCE = [
    node
    for file in Path(yg.__file__).parent.rglob("*.py")
    if file.name != "catalogue.py"
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
    if isinstance(node, ast.Call | ast.Constant)
]


def calls_of(name):
    return [node for node in SOURCE if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name]


def codes_in(node):
    if isinstance(node, ast.IfExp):
        return codes_in(node.body) + codes_in(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) else []


def test_every_notice_gives_the_fields_of_its_sentence():
    """Many are given only in rare cases, where a missing field would turn a warning into a crash."""
    assert len(calls_of("Notice")) > 50
    for call in calls_of("Notice"):
        given = {keyword.arg for keyword in call.keywords}
        for code in codes_in(call.args[0]):
            fields = {field for _, field, _, _ in Formatter().parse(SENTENCES[code]) if field}
            assert fields <= given <= fields | {"column", "count"}, code


def test_every_sentence_is_used():
    assert set(SENTENCES) <= {node.value for node in SOURCE if isinstance(node, ast.Constant)}


def test_a_warning_carries_its_notice_through_a_pickle():
    with pytest.warns(yg.YanagiWarning) as caught:
        yg.LinearRegression("y ~ x").fit({"x": [1, 2, 3, 4, 5], "y": [1.0, None, 2.0, None, 4.0]})
    warning = pickle.loads(pickle.dumps(caught[0].message))
    assert warning.notice == yg.Notice("missing_outcome", column="y", count=2)
    assert str(warning) == "Left out 2 rows in which the outcome 'y' is missing."
    assert caught[0].filename == __file__


def test_analyze_stops_at_a_refused_setting_but_not_at_a_failure_that_mentions_its_name(monkeypatch):
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=40), "y": random.normal(size=40)}
    with pytest.raises(yg.YanagiError, match=r"^max_depth must .*got -2\.$") as caught:
        yg.analyze(table, "y", settings={"max_depth": -2, "n_estimators": 2})
    assert caught.value.setting == "max_depth"

    def fail(*_):
        raise yg.YanagiError("Column 'n_estimators' is odd.")

    monkeypatch.setattr(yg.GaussianProcess, "_fit", fail)
    notes = yg.analyze(table, "y", settings={"n_estimators": 2}).notes
    assert "Could not fit gp: Column 'n_estimators' is odd. (in fold 1)" in notes


def test_collected_notices_are_not_warned_of():
    notice = Notice("missing_group", count=1)
    with warnings.catch_warnings(), collected() as notices:
        warnings.simplefilter("error")
        warn(notice)
    assert notices == [notice]


def test_totals_are_not_misled_by_a_name_that_reads_like_a_count():
    notices = [Notice("missing_outcome", column="3 rows", count=count) for count in (1, 1200)]
    notices += [Notice("missing_outcome", column="4 rows", count=1), Notice("one_cluster")]
    assert list(map(str, totalled(notices))) == [
        "Left out 1,201 rows in which the outcome '3 rows' is missing.",
        "Left out 1 row in which the outcome '4 rows' is missing.",
    ]


def test_a_topic_ignores_counts_and_examples_but_not_the_column():
    def unseen(column, levels):
        finding = Notice("unseen_levels", count=len(levels), levels=Examples.of(levels))
        return Notice("unlike_training", column=column, findings=(finding,))

    assert topic(unseen("a", ["it's"])) == topic(unseen("a", list("abcdefg")))
    assert topic(unseen("a", ["x"])) != topic(unseen("b", ["x"]))


def test_examples_are_few_and_braces_in_them_stay_text():
    notice = Notice("twin_levels", column="{count}", levels=Examples.of(np.array(list("{}cdefg"))))
    assert str(notice).startswith("Column '{count}' has '{', '}', 'c', 'd', 'e' and 2 more as")


def test_an_error_names_its_setting_through_a_pickle():
    with pytest.raises(yg.YanagiError) as caught:
        yg.Ridge(alpha=-1).fit([[1.0], [2.0], [3.0]], [1.0, 2.0, 4.0])
    assert pickle.loads(pickle.dumps(caught.value)).setting == "alpha"
