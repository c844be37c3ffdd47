"""The text that the explanations' docstrings share."""

EXPLAINING = {
    "model": """
        model : fitted model or function
            One of our models, a scikit-learn estimator, or a function that takes a table like `data` and returns
            numbers or a matrix of class probabilities.""",
    "data": """
        data : table
            The rows to explain the model on. Prefer rows that it was not fitted to.""",
    "scale": """
        scale : str, optional
            The units of the result. For a number it is `"response"`, which is what `predict` gives; `"original"`,
            which undoes the formula's transform; or `"log"`. For classes it is `"probability"` or `"log-odds"`.""",
    "class_": """
        class_ : label, optional
            The class to explain. By default it is the positive one of two, and every one of more.""",
    "max_rows": """
        max_rows : int, optional
            The most rows to use, drawn at random. By default all are used.""",
    "fitted": """
        >>> import yanagi as yg
        >>> train, test = yg.initial_split(yg.datasets.diamonds()[::100])
        >>> model = yg.LinearRegression("log(price) ~ log(carat) * clarity + color").fit(train)""",
}
