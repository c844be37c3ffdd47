"""The text that the docstrings of the additive regressor and classifier share."""

ADDITIVE = {
    "method": """
        It is boosted on eight folds, each of which stops by the rows that it left out. Their average is then cut down
        to the lines of `scorecard()`, which is the whole model. Text, dates and missing values need no encoding.""",
    "settings": """
        interactions : int, "auto" or list of pairs, default="auto"
            The most surfaces to find, or the pairs of columns to use. Only a pair that gains more than chance would
            is found. `"auto"` allows three for each column, up to 40.
        monotonic_cst : list or dict, optional
            For each column, or by name: 1 if the prediction may only rise with it, -1 if it may only fall, or 0.
            Such a column is in no surface. It needs a number or two classes.
        max_lines : int or "auto", default="auto"
            The most lines in the scorecard. It has no more than it needs to come within about 0.1% of the folds'
            loss, and with `"auto"` no more than 2,000. Fewer lines are easier to read, and less accurate.
        max_bins : int, default=1024
            The most bins of a number's curve, before neighbours are merged into lines. A surface has twice its
            square root on each side.""",
    "learned": """
        ensemble_ : TreeEnsemble
            One tree for each term, whose leaves are its lines.
        validation_loss_ : float or None
            The mean loss of the held-out rows. A table of under 20 rows has none.
        oof_prediction_ : ndarray or None
            Each training row's prediction by the fold that did not learn from it, where there were folds. It is not
            saved.""",
}
