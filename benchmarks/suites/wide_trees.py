"""Trees and forests on awkward tables, beside scikit-learn, whose time includes coding the text."""

import itertools
from functools import partial

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.shapes import CONTAINERS, SHAPES, shaped
from benchmarks.suites.forest import loss


def fit(library, family, settings, split, threads):
    name = family + ("Classifier" if split.y.dtype.kind == "i" else "Regressor")
    if library == "yanagi":
        return partial(getattr(yg, name)(n_jobs=threads, **settings).fit, split.X, split.y, split.weights)
    from sklearn import compose, ensemble, pipeline, preprocessing, tree

    if family == "Tree":
        model = getattr(tree, "Decision" + name)(random_state=0, **settings)
    else:
        model = getattr(ensemble, "Random" + name)(random_state=0, n_jobs=threads, **settings)
    first_row = split.X[:1] if not hasattr(split.X, "to_numpy") else split.X[:1].to_numpy()
    text = [j for j, cell in enumerate(first_row[0]) if isinstance(cell, str)]
    if not text:
        return partial(model.fit, split.X, split.y, sample_weight=split.weights)
    coder = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    coded = compose.make_column_transformer((coder, text), remainder="passthrough")
    return partial(pipeline.make_pipeline(coded, model).fit, split.X, split.y)


def cases():
    containers = itertools.cycle(CONTAINERS)
    for shape, family, n_classes in itertools.product(SHAPES, ["Tree", "Forest"], [0, 3]):
        if shape == "50 classes" and not n_classes:
            continue
        container = next(containers)
        is_long = shape == "5M rows"
        settings = {"max_depth": 8} if family == "Tree" and is_long else {}
        if family == "Forest":
            settings = {"n_estimators": 2 if is_long else 10, "max_features": "sqrt", "oob_score": False}
        yield Case(
            f"{family.lower()}, {'classes' if n_classes else 'a number'}, {shape}, {container}",
            partial(shaped, shape, container, n_classes),
            {library: partial(fit, library, family, settings) for library in ("yanagi", "scikit-learn")},
            loss,
            slow=is_long,
        )


CASES = list(cases())
