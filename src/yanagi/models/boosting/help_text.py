"""The text that the docstrings of the boosting regressor and classifier share."""

BOOSTING = {
    "modes": """
        By default it chooses its settings from the table's size, and its number of trees from held-out rows.
        A number for `n_estimators` gives the textbook model, in which each `"auto"` has the value stated below.
        Text, dates and missing values need no encoding.""",
    "settings": """
        n_estimators : int or "auto", default="auto"
            The number of rounds, or with early stopping the most.
        derive : bool, default=True
            Whether the default model may make columns of its own, such as a level's mean outcome, a date's weekday or
            the ratio of two numbers. It keeps those that lower the held-out loss. The textbook model makes none.
        learning_rate : float or "auto", default="auto"
            The factor on each leaf's value. The textbook model has 0.1.
        max_leaf_nodes : int, None or "auto", default="auto"
            The most leaves in a tree, or None for no limit. The textbook model has 31, or None beside a `max_depth`.
        max_depth : int, optional
            The most splits on the way to a leaf. By default there is no limit.
        min_samples_leaf : int or "auto", default="auto"
            The least weight in a leaf, estimated from the hessians where those vary. The textbook model has 1.
        min_child_weight : float, default=0.001
            The least sum of hessians in a leaf.
        l1_regularization : float, default=0.0
            α, the penalty on the sizes of leaf values. It acts on the weights as they are given.
        l2_regularization : float or "auto", default="auto"
            λ, the penalty on squared leaf values. A number acts on the weights as they are given. `"auto"` is 1, or
            the mean weight if that is lower.
        leaf_penalty : float, default=0.0
            γ, the least gain for a split. XGBoost's `gamma` is twice this.
        subsample : float or "auto", default="auto"
            The share of the rows that each round draws. The textbook model takes all.
        max_features : int, float, "sqrt", "log2", None or "auto", default="auto"
            How many columns each node draws. An int is a count, a float is a share, and None means all, as in the
            textbook model.
        max_features_per_tree : int, float, "sqrt" or "log2", optional
            How many columns each tree draws; by default all. Its nodes draw from those, and `max_features` keeps the
            share that it would be of all columns.
        max_bins : int or None, default=255
            The most bins that a numeric column is cut into, up to 65,535. None tries every split point, on one thread.
        monotonic_cst : list or dict, optional
            For each column, or by name, 1 if predictions may only rise with it, -1 if they may only fall, and 0 if
            they are free. Of two classes it speaks of the positive one, and it does not go with more.
        interaction_cst : list of lists, "pairwise" or "no_interactions", optional
            Groups of columns, by name or position. The splits on the way to a leaf keep to one group, and the columns
            that are not listed make one more. The two words allow any two columns on the way, or only one.
        early_stopping : bool or "auto", default="auto"
            Whether held-out rows may choose fewer than `n_estimators` rounds. In the textbook model they do if `fit`
            is given `X_val`, or if either of the next two settings is given.
        n_iter_no_change : int or "auto", default="auto"
            Training stops after this many rounds without a better held-out loss. The textbook model has 40.
        validation_fraction : float or "auto", default="auto"
            The share of the rows that is held out, once, before the model is fitted again to all. The textbook model
            has 0.2.
        eval_metric : str, function or list, optional
            What `history_` records after each round: any of `yanagi.evaluate`'s metrics. The first one chooses the
            number of rounds where the fit stops early. By default that is the loss.
        verbose : bool or int, default=False
            True prints the metrics after each round, and a number after every so many.
        warm_start : bool, default=False
            Whether another `fit` adds to the trees that are there, up to `n_estimators` rounds in all. It needs a
            number for `n_estimators`, or `X_val`, and derives no columns.""",
    "learned": """
        n_estimators_ : int
            The number of rounds that the model keeps.
        validation_loss_ : ndarray or None
            The held-out loss after each round that was tried, where rows were held out.
        history_ : polars.DataFrame or None
            A row for each `round` that was tried and each `metric`, with its `train` and `validation` values. `train`
            is measured, on about 10,000 rows at most, if there is an `eval_metric`, `verbose`, `X_val` or a callback.
        oof_prediction_ : ndarray or None
            Each training row's prediction by trees that did not learn from it, where inner folds gave one. It is not
            saved.
        feature_importances_ : ndarray
            Each column's share of the total gain, in the order of `feature_names_in_`.""",
}
