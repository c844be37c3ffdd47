"""Other libraries' fitted trees in our hands and in their own. For SHAP, the conversion is part of our time."""

import pandas as pd

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.peer_trees import boosted_by_lightgbm, boosted_by_xgboost
from benchmarks.tables import synthetic


def rows_for(fit, n_rows):
    return lambda warm_up: (fit(100_000), synthetic(300 if warm_up else n_rows, n_test=0, seed=1).X)


def our_shap(data, threads):
    return lambda: yg.shap_values(*data)


def our_interactions(data, threads):
    return lambda: yg.shap_values(*data, interactions=True)


def by_xgboost(**options):
    def prepare(data, threads):
        import xgboost

        booster = data[0].set_params(n_jobs=threads).get_booster()
        return lambda: booster.predict(xgboost.DMatrix(data[1]), **options)

    return prepare


def lightgbm_shap(data, threads):
    return lambda: data[0].predict(data[1], pred_contrib=True, num_threads=threads)


def background_of(n_rows):
    return synthetic(n_rows, n_test=0, seed=2).X if n_rows else None


def our_shap_against(n_rows):
    def prepare(data, threads):
        background = background_of(n_rows)
        return lambda: yg.shap_values(*data, background, max_background=None)

    return prepare


def woodelf_shap_against(n_rows):
    def prepare(data, threads):
        from woodelf import WoodelfExplainer

        rows = pd.DataFrame(data[1]).add_prefix("f")
        background = pd.DataFrame(background_of(n_rows)).add_prefix("f") if n_rows else None
        return lambda: WoodelfExplainer(data[0], background).shap_values(rows, verbose=False)

    return prepare


def many_rows(warm_up):
    """Even the warm-up is long enough for the kernels that many rows take."""
    return boosted_by_xgboost(100_000), synthetic(3000 if warm_up else 100_000, n_test=0, seed=1).X


def woodelf_interactions(data, threads):
    from woodelf import WoodelfExplainer

    rows = pd.DataFrame(data[1]).add_prefix("f")
    return lambda: WoodelfExplainer(data[0]).shap_interaction_values(rows, verbose=False)


def our_prediction(data, threads):
    model = yg.from_model(data[0], n_jobs=threads)
    return lambda: model.predict(data[1])


def their_prediction(data, threads):
    model = data[0].set_params(n_jobs=threads)
    return lambda: model.predict(data[1])


CASES = [
    Case(
        "SHAP beside Woodelf, 100k rows", many_rows, {"yanagi": our_shap_against(0), "Woodelf": woodelf_shap_against(0)}
    ),
    Case(
        "SHAP beside Woodelf, 100k rows, 1,000 background rows",
        many_rows,
        {"yanagi": our_shap_against(1000), "Woodelf": woodelf_shap_against(1000)},
    ),
    Case(
        "SHAP of XGBoost's 300 trees of depth 6, 5k rows",
        rows_for(boosted_by_xgboost, 5000),
        {"yanagi": our_shap, "XGBoost": by_xgboost(pred_contribs=True)},
    ),
    Case(
        "SHAP of LightGBM's 300 trees of 31 leaves, 5k rows",
        rows_for(boosted_by_lightgbm, 5000),
        {"yanagi": our_shap, "LightGBM": lightgbm_shap},
    ),
    Case(
        "SHAP interactions, 300 trees of depth 6, 5k rows",
        rows_for(boosted_by_xgboost, 5000),
        {"yanagi": our_interactions, "Woodelf": woodelf_interactions},
    ),
    Case(
        "SHAP interactions beside XGBoost, 5k rows",
        rows_for(boosted_by_xgboost, 5000),
        {"yanagi": our_interactions, "XGBoost": by_xgboost(pred_interactions=True)},
        slow=True,
    ),
    Case(
        "prediction by XGBoost's trees, 100k rows",
        rows_for(boosted_by_xgboost, 100_000),
        {"yanagi": our_prediction, "XGBoost": their_prediction},
    ),
    Case(
        "prediction by LightGBM's trees, 100k rows",
        rows_for(boosted_by_lightgbm, 100_000),
        {"yanagi": our_prediction, "LightGBM": their_prediction},
    ),
]
