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
    "std_errors": """
        std_errors : {"auto", "classical", "HC0", "HC1", "HC2", "HC3", "clustered"}, default="auto"
            `"HC0"` to `"HC3"` hold even if the variance is not the model's. `"clustered"` allows correlation within the
            `groups` of `fit`. `"auto"` is clustered where there are groups, and otherwise classical.""",
    "impute": """
        impute : bool, default=False
            Whether to predict every row, as `Ridge` does. Otherwise rows with a missing value are left out, and their
            predictions are missing.""",
    "path_alpha": """
        alpha : float, list of float or "auto", default="auto"
            The penalty, or a list to choose from on folds. `"auto"` chooses among 100, from the least that leaves no
            slope.""",
    "path_settings": """
        standardize : bool or "auto", default="auto"
            Whether the penalty acts on the slopes of standardised columns. They are reported in the columns' own units
            either way. `"auto"` is True for `alpha="auto"`, and False for an alpha that is given, which then means what
            it does in scikit-learn and glum. To repeat a fit with its `alpha_`, set True.
        folds : int, plan, splitter, list of pairs or False, optional
            The folds that choose alpha. The default is five, which follow the `time` or keep `groups` whole. With
            False the path is only fitted, and its lowest alpha is used.
        one_standard_error : bool, default=False
            Whether to choose the largest alpha whose held-out error is within one standard error of the least.""",
    "path": """
        alpha_ : float
            The penalty that was used.
        alphas_ : ndarray
            The penalties along the path, falling. For one given alpha, they are a few that lead down to it.
        coef_path_, intercept_path_ : ndarray
            `coef_` and `intercept_` at each of `alphas_`, along a last axis.
        cv_errors_, cv_std_errors_ : ndarray or None
            The held-out mean deviance or squared error at each of `alphas_`, and its standard error.""",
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
