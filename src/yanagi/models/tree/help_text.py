"""The text that the docstrings of trees and forests share."""

TREES = {
    "regression_criterion": """
        criterion : {"squared_error", "absolute_error"} or function, default="squared_error"
            The impurity that splits lower. With `"absolute_error"`, a leaf predicts its median. A function gets a
            node's outcomes and returns their impurity, which is slow past a few thousand rows.""",
    "classification_criterion": """
        criterion : {"gini", "entropy", "log_loss"} or function, default="gini"
            The impurity that splits lower. `"log_loss"` is `"entropy"`, in bits. A function gets a node's classes, as
            numbers from 0, and returns their impurity, which is slow past a few thousand rows.""",
    "size_limits": """
        max_depth : int, optional
            The most splits on the way to a leaf. By default there is no limit.
        min_samples_split : int or float, default=2
            The least weight that a node needs to split, where a row weighs 1 by default. A float is a share of the
            table's. The default sets no limit, even for light rows.
        min_samples_leaf : int or float, default=1
            The least weight in a leaf, counted in the same way.
        min_weight_fraction_leaf : float, default=0.0
            The least share of the whole weight in a leaf, class weights included, up to 0.5.""",
    "max_features": """
        max_features : int, float, "sqrt" or "log2"
            How many columns each node draws to choose its split from. An int is a count, a float is a share, and None
            means all.""",
    "pruning": """
        max_leaf_nodes : int, optional
            The most leaves in a tree. The best splits are then made first. By default there is no limit.
        min_impurity_decrease : float, default=0.0
            The least by which a split must lower the tree's mean impurity.
        ccp_alpha : float, default=0.0
            The price of a leaf. A tree is pruned to the subtree with the least mean impurity + alpha × leaves.""",
    "smoothing": """
        smoothing : float, default=0.0
            Each leaf counts this many extra rows, in the classes' overall shares, so that no probability is 0.
            The splits do not change.""",
    "n_estimators": """
        n_estimators : int, default=100
            The number of trees.""",
    "splitter": """
        splitter : {"best", "random"}, default="best"
            With `"random"`, each column that a node draws offers one random cut, and the best of those is made. With
            `bootstrap=False` too, these are extremely randomised trees.""",
    "bootstrap": """
        bootstrap : bool, default=True
            Whether each tree draws its rows with replacement. It draws whole groups where `fit` is given `groups`, and
            otherwise a row with all its copies. With False, each tree sees every row.
        max_samples : int or float, optional
            How many rows each tree draws, as a count or a share. By default it draws as many as the table has.""",
    "max_bins": """
        max_bins : int or None
            The most bins that a numeric column is cut into. None tries every midpoint, which is slower.""",
    "out_of_bag": """
        oob_score : bool, default=True
            Whether to predict and score each row by the trees that did not draw it. It needs `bootstrap`.
        oob_importance : bool, default=False
            Whether to measure `oob_importances_` while fitting. It needs `bootstrap`.""",
    "oob_importances_": """
        oob_importances_ : polars.DataFrame
            With `oob_importance=True`, the rise in a tree's out-of-bag loss when each feature is shuffled.""",
    "feature_importances_": """
        feature_importances_ : ndarray
            Each column's share of the fall in impurity, in the order of `feature_names_in_`.""",
    "shown_depth": """
        max_depth : int, optional
            The most splits to follow from the root. By default the whole tree is shown.""",
}
