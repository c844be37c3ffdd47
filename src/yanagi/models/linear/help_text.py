"""The text that the docstrings of the linear models share."""

LINEAR = {
    "standardize": """
        standardize : bool, default=True
            Whether the penalty acts on the slopes of standardised columns. They are reported in the columns' own units
            either way.""",
    "fit_intercept": """
        fit_intercept : bool, default=True
            Whether there is an intercept, which is never penalised. False is as `0 +` in the formula.""",
    "splines": """
        splines : bool, default=False
            Whether to add cubic B-splines to each numeric column that is in no interaction. Its effect is then flat
            beyond the training range.""",
    "max_levels": """
        max_levels : int, default=1000
            Past this many levels, a column's rarest share one coefficient.""",
    "conf_level": """
        conf_level : float, default=0.95
            The level of the confidence intervals.""",
    "row_weights": """
        sample_weight : str or array, optional
            The rows' weights. By default they come from the column that the fit took its weights from, if any.""",
    "terms_": """
        terms_ : list of str
            The name of each slope in `coef_`. Indicators of missing values are only in `tidy`.""",
    "slopes": """
        coef_ : ndarray
            A slope for each of `terms_`, in the columns' own units. It is NaN where a term cannot be estimated.
        intercept_ : float
            The intercept, or 0 if there is none.""",
}
