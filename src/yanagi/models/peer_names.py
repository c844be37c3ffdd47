"""Answers XGBoost's, LightGBM's, CatBoost's and scikit-learn's names for settings and arguments with ours."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from yanagi.core.errors import YanagiError

Function = TypeVar("Function", bound=Callable[..., Any])

_THEIRS_BY_OURS = {
    "n_estimators": "num_boost_round num_round num_rounds num_iterations num_trees iterations max_iter",
    "learning_rate": "eta shrinkage_rate",
    "max_leaf_nodes": "num_leaves max_leaves",
    "max_depth": "depth",
    "min_samples_leaf": "min_child_samples min_data_in_leaf min_data",
    "min_child_weight": "min_sum_hessian_in_leaf",
    "l1_regularization": "reg_alpha lambda_l1 alpha",
    "l2_regularization": "reg_lambda lambda_l2 lambda l2_leaf_reg",
    "leaf_penalty": "gamma min_split_loss min_split_gain min_gain_to_split",
    "subsample": "bagging_fraction subsample_freq bagging_freq",
    "max_features": "colsample_bynode feature_fraction_bynode colsample_bylevel rsm",
    "max_features_per_tree": "colsample_bytree feature_fraction",
    "max_bins": "max_bin border_count tree_method",
    "monotonic_cst": "monotone_constraints",
    "interaction_cst": "interaction_constraints",
    "loss": "objective loss_function",
    "quantile": "quantile_alpha",
    "huber_delta": "huber_slope",
    "tweedie_power": "tweedie_variance_power",
    "eval_metric": "metric metrics scoring feval custom_metric",
    "n_iter_no_change": "early_stopping_rounds early_stopping_round od_wait",
    "early_stopping": "use_best_model",
    "class_weight": "scale_pos_weight is_unbalance class_weights auto_class_weights",
    "verbose": "verbosity verbose_eval silent logging_level metric_period",
    "random_state": "seed random_seed",
    "n_jobs": "nthread num_threads thread_count",
    "warm_start": "xgb_model init_model",
}
_THEIRS_BY_OURS_IN_FIT = {
    "X_val and y_val": "eval_set evals valid_sets eval_X eval_y",
    "sample_weight_val": "sample_weight_eval_set eval_sample_weight",
    "offset": "base_margin init_score baseline",
    "offset_val": "base_margin_eval_set eval_init_score",
}
_STAGES = (
    "use staged_predict or staged_predict_proba, which our own boosting has. A model that stopped early already ends "
    "at its best round"
)
_SCORES = (
    "use a classifier's decision_function. A regressor's score is its prediction, or on a log link the log of that"
)
_THEIRS_BY_ADVICE_IN_PREDICT = {
    _STAGES: "iteration_range ntree_limit num_iteration start_iteration ntree_start ntree_end",
    _SCORES: "output_margin raw_score",
    "use predict, predict_proba or a classifier's decision_function": "prediction_type",
    "use yanagi.shap_values": "pred_contrib pred_contribs approx_contribs",
    "use yanagi.shap_values with interactions=True": "pred_interactions",
    "pass offset": "base_margin",
    "use the setting n_jobs": "thread_count num_threads",
    "pass nothing: columns are always matched by name": "validate_features",
}
_REMARKS = {
    "alpha": " For the level of a quantile, give quantile.",
    "subsample_freq": " Every round draws its rows anew.",
    "bagging_freq": " Every round draws its rows anew.",
    "tree_method": " None is the exact method, and a number the histogram method.",
    "scale_pos_weight": " It takes a dict by class, or 'balanced'.",
    **dict.fromkeys(_THEIRS_BY_OURS["leaf_penalty"].split(), " Give half the value."),
}
_OF_CATEGORIES = "enable_categorical", "cat_features", "categorical_feature", "categorical_features"
_OURS = {theirs: ours for ours, names in _THEIRS_BY_OURS.items() for theirs in names.split()}
_OURS_IN_FIT = {theirs: ours for ours, names in _THEIRS_BY_OURS_IN_FIT.items() for theirs in names.split()}
_ADVICE_IN_PREDICT = {theirs: ours for ours, names in _THEIRS_BY_ADVICE_IN_PREDICT.items() for theirs in names.split()}


def advice_on(name: str, in_fit: bool = False) -> str | None:
    """What to write in place of a name that is none of boosting's settings, or else none of `fit`'s arguments."""
    if name in _OF_CATEGORIES:
        return f"Leave out {name}: columns of text or categories are taken as they are. For codes, write C(column)."
    if name == "callbacks" and not in_fit:
        return "Pass callbacks to fit."
    if name in _OURS_IN_FIT:
        return f"In place of {name}, pass {_OURS_IN_FIT[name]} to fit."
    if name in _OURS:
        owner = "the setting " if in_fit else ""
        return f"In place of {name}, use {owner}{_OURS[name]}.{_REMARKS.get(name, '')}"
    if in_fit and name in _THEIRS_BY_OURS:
        return f"{name} is a setting of boosting, and no argument of fit. Give it where the model is made."
    return None


def check_names(names: Iterable[str], in_fit: bool = False) -> None:
    """Refuse all of a peer's names at once, so that a script is ported in one go."""
    advice = {name: text for name in names if (text := advice_on(name, in_fit))}
    if advice:
        raise YanagiError(" ".join(advice.values()), setting=next(iter(advice)))


def _check_names_in_predict(names: Iterable[str]) -> None:
    advice = [f"In place of {name}, {_ADVICE_IN_PREDICT[name]}." for name in names if name in _ADVICE_IN_PREDICT]
    if advice:
        raise YanagiError(" ".join(advice))


def refusing_peer_names(method: Function) -> Function:
    """For `predict`, `predict_proba`, and boosting's `__init__`, `set_params` and `fit`. The signature stays."""
    check: Callable[[Iterable[str]], None] = functools.partial(check_names, in_fit=method.__name__ == "fit")
    if method.__name__.startswith("predict"):
        check = _check_names_in_predict

    @functools.wraps(method)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if keywords:
            check(keywords)
        return method(*arguments, **keywords)

    return cast(Function, checked)
