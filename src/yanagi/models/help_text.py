"""The text that the docstrings of all models share."""

MODELS = {
    "X": """
        X : table
            A Polars, pandas or Arrow frame, a matrix, a dict of columns, or a list of rows.""",
    "new_X": """
        X : table
            Rows with the predictors that the model was fitted to. Columns are matched by name.""",
    "new_data": """
        data : table
            Rows with the predictors that the model was fitted to. Columns are matched by name.""",
    "new_offset": """
        offset : str, array or float, optional
            For a model that was fitted with an offset: these rows' offset, in place of the one that it would compute
            from their columns. A model that was given an array in `fit` needs it. With 0, counts become rates.""",
    "no_offset": """
        offset : str, array or float, optional
            It is refused, as this model is never fitted with one.""",
    "true_y": """
        y : str or array, optional
            The true outcome, as a column's name or a value for each row. By default it is read from the column that
            the model was fitted to.""",
    "scale": """
        scale : {"original", "mean"}, optional
            With an outcome such as `log(price)`, values are on that scale by default. `"original"` undoes the
            transform, which gives a typical (median) price. `"mean"` gives the mean price, which is right for sums.
            That takes held-out errors, so a model that has none asks for `calibrate`.""",
    "level": """
        level : float, default=0.9
            The probability that an interval holds its value.""",
    "interval_scale": """
        scale : {"original"}, optional
            It undoes the outcome's transform. By default the ends are on the formula's scale.""",
    "interval": """
        ndarray of shape (rows, 2)
            The low and the high end for each row.""",
    "class_weight": """
        class_weight : "balanced" or dict, optional
            A factor for the weights of each class's rows. `"balanced"` gives every class the same total, and a class
            that a dict leaves out has the factor 1. It shifts the probabilities away from the classes' real shares.""",
    "classes_": """
        classes_ : ndarray
            The classes, in the order of the columns of `predict_proba`.""",
    "fitted": """
        schema_ : Schema
            The predictor columns as they were in training.
        feature_names_in_ : ndarray of str
            The predictors' names, unless the model was fitted to a matrix.
        n_features_in_ : int
            The number of predictors, or the width of that matrix.
        n_rows_ : int
            The number of rows that the model learned from.""",
}
