"""The error for whatever cannot be exported."""

from yanagi.core.errors import YanagiError

REMEDY = "Fit with export= (--export), which lets only models compete that can be."


class NotExportableError(YanagiError):
    """A model, or a part of one, that a target cannot hold."""


def refusal(what: str, remedy: str = REMEDY) -> NotExportableError:
    return NotExportableError(f"Cannot export {what}. {remedy}")
