"""The one error that yanagi raises. Nearly every kernel imports this module, so an edit recompiles them."""


class YanagiError(ValueError):
    """A mistake in the input. The message names the cause and the remedy.

    Parameters
    ----------
    message : str
        The cause and the remedy.
    setting : str, optional
        The name of the setting whose value is refused.

    Attributes
    ----------
    setting : str or None
        The name of the setting whose value is refused. It is None where the mistake lies elsewhere.

    Examples
    --------
    >>> import yanagi as yg
    >>> try:
    ...     yg.Ridge(alpha=-1).fit([[1.0], [2.0], [3.0]], [1.0, 2.0, 4.0])
    ... except yg.YanagiError as error:
    ...     print(error.setting)
    alpha
    """

    def __init__(self, message: str, *, setting: str | None = None) -> None:
        super().__init__(message)
        self.setting = setting
