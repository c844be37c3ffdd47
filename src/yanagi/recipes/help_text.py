"""The text that the docstrings of recipes and selectors share."""

RECIPES = {
    "recipe": """
        Recipe
            A new recipe that ends with this step.""",
    "selector": """
        Selector
            A choice of columns for a recipe's step. Combine it with `|`, `&` and `-`, or invert it with `~`.""",
    "sales": """
        >>> import datetime
        >>> import yanagi as yg
        >>> days = [datetime.date(2024, 1, 5), datetime.date(2024, 2, 9)]
        >>> sales = {"day": days, "shop": ["north", "south"], "unit_price": [2.5, 3.0], "unit_cost": [1.0, 1.5]}""",
}
