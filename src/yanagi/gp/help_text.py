"""The text that the kernels' docstrings share."""

KERNELS = {
    "length_scale": """
        length_scale : float, list of float or "each", default=1.0
            How far apart rows can be and still be alike. Give one number for all columns, one for each, or `"each"`
            to learn one for each.""",
    "variance": """
        variance : float, default=1.0
            The variance of the function at any one row.""",
}
