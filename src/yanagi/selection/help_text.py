"""The text that the docstrings of splits, resampling and tuning share."""

RESAMPLING = {
    "strata": """
        strata : str or array, optional
            A column whose classes, or whose deciles if it is a number, keep their proportions in each part.""",
    "whole_groups": """
        groups : str or array, optional
            Rows of one group stay on one side. Without groups, the copies of a row do.""",
    "repeats": """
        repeats : int, default=1
            How many times the rows are dealt into folds afresh.""",
    "plan": """
        Folds
            A plan, to pass as `folds=` or as scikit-learn's `cv`. `split(data)` lists its folds, each with the row
            numbers `analysis` and `assessment`.""",
    "metrics": """
        metrics : str, function, list or dict, optional
            Names such as `"mae"`, `"f1"` or `"pinball_0.9"`, or functions of `(truth, prediction)`, which a dict names.
            By default they are `rmse`, `mae` and `r_squared` for a number, and `accuracy`, `log_loss`, `roc_auc` and
            `brier` for classes.""",
    "folds": """
        folds : int, plan, splitter or list of pairs, default=5
            A number, a plan such as `vfold(10)`, a scikit-learn splitter, or pairs of row numbers. A number gives
            folds that follow `time`, or else keep `groups` whole and classes in proportion.""",
    "formula": """
        formula : str, optional
            The outcome and the predictors, such as `"log(price) ~ ."`, for a model that has no formula of its own.""",
    "roles": """
        sample_weight : str or array, optional
            How much each row counts, in fitting and in scoring.
        groups : str or array, optional
            Each row's group. A group stays on one side of every fold, and its column is not a predictor.
        time : str or array, optional
            Each row's time. A fold then assesses later rows than it is fitted on.
        offset : str or array, optional
            A known part of each row's score, as `fit` takes it.""",
    "keep_models": """
        keep_models : bool, default=False
            Whether to keep each fold's fitted model, as `models` of the result.""",
    "ranking_metric": """
        metric : str, optional
            One of the metrics that were measured. By default it is the first that was asked for, or else `rmse` or
            `log_loss`.""",
    "reference": """
        reference : str, optional
            The name of the model that the others are set against. By default it is the best.""",
}
