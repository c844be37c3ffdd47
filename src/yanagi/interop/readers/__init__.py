"""A reader for each library, which describes a fitted model as a `Source`.

treelite 4.8 can take the place of none of them. It refuses XGBoost's models of a frame's categories, scikit-learn's
single trees, and its histogram boosting on levels that are text. It predicts otherwise than LightGBM under
`zero_as_missing`, and than scikit-learn under the exponential loss. It does not read CatBoost, and it keeps no names of
columns or levels. Binary files are opened by the library that wrote them.
"""
