"""The error for whatever cannot be exported."""

from yanagi.core.errors import YanagiError

REMEDY = "Fit again with export= (--export), so that only a model that can be exported is chosen."


class NotExportableError(YanagiError):
    """A model, or a part of one, that a target cannot hold."""


def refusal(what: str, remedy: str = REMEDY) -> NotExportableError:
    return NotExportableError(f"Cannot export {what}. {remedy}")
