"""Why a candidate could not be fitted."""

from dataclasses import dataclass

from yanagi.core.errors import YanagiError


@dataclass(frozen=True, kw_only=True)
class Failure:
    error: Exception
    fold: int | None = None
    """None if it failed before any fold."""

    @property
    def setting(self) -> str | None:
        """The setting that was refused, if that is the cause."""
        return self.error.setting if isinstance(self.error, YanagiError) else None

    @property
    def cause(self) -> str:
        """The error, on one short line."""
        text = " ".join(str(self.error).split())[:400]
        return text if isinstance(self.error, YanagiError) else f"{type(self.error).__name__}: {text}"

    def __str__(self) -> str:
        return self.cause if self.fold is None else f"{self.cause} (in fold {self.fold + 1})"
