"""`Model.export`: what is asked for, and the file."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from yanagi.core.atomic import writing
from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.export.dialects import DIALECTS, Dialect
from yanagi.export.lowering.models import check_parts, lowered
from yanagi.models import internals
from yanagi.models.base import Model

DEFAULT_DIALECT = "duckdb"
DEFAULT_TABLE = "data"


@dataclass(frozen=True)
class Target:
    """SQL in some dialect, or with None, ONNX."""

    dialect: Dialect | None

    @classmethod
    def named(cls, name: str) -> "Target":
        """From `onnx`, `sql` or a dialect. It checks that the library for it is installed."""
        check_choice("export", name, ("onnx", "sql", *DIALECTS))
        target = cls(None if name == "onnx" else DIALECTS[DEFAULT_DIALECT if name == "sql" else name])
        library = "sqlglot" if target.dialect else "onnx"
        if find_spec(library) is None:
            raise YanagiError(
                f'Export to {target.title} needs {library}. Install it with: pip install "yanagi[export]"'
            )
        return target

    @property
    def title(self) -> str:
        return "SQL" if self.dialect else "ONNX"

    @property
    def suffix(self) -> str:
        return f".{self.title.lower()}"

    def check(self, model: Model) -> None:
        """Refuse a model, fitted or not, of a kind that this target cannot hold."""
        check_parts(model, ("trees", "linear") if self.dialect else ("trees", "linear", "network"), self.title)

    def content(self, model: Model, table: str = DEFAULT_TABLE, mean: bool = False) -> bytes:
        """The whole file."""
        model.check_fitted()
        internals.check_one_prediction(model)
        self.check(model)
        program = lowered(model, mean)
        if self.dialect is None:
            from yanagi.export.targets.onnx_file import onnx_file

            return onnx_file(program)
        from yanagi.export.targets.sql_query import sql_query

        return sql_query(program, self.dialect, table.split(".")).encode()


def is_export(path: Path) -> bool:
    """Whether a file is one that we wrote. Both formats name their writer first."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(20).startswith((b"-- Written by yanagi", b"\x08\n\x12\x06yanagi"))


def export(model: Model, path: str | os.PathLike[str], dialect: str | None, table: str | None, mean: bool) -> None:
    """The path's ending names the format."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".onnx", ".sql"):
        raise YanagiError(f"The name of the file must end in .onnx or .sql; got {quoted(path)}.")
    check_choice("mean", mean, (False, True))
    check_choice("dialect", dialect, (None, *DIALECTS))
    if suffix == ".onnx" and (dialect is not None or table is not None):
        raise YanagiError("dialect and table (--dialect, --table) are for SQL, but the file is ONNX. Leave them out.")
    if table is not None and not (isinstance(table, str) and all(table.split("."))):
        raise YanagiError(f"table must be a name, such as 'loans' or 'sales.loans'; got {table!r:.80}.")
    model.check_fitted()
    if mean and model.outcome_.classes is not None:
        raise YanagiError(f"mean (--mean) is for a number, but {model.outcome_.label!r} has classes. Leave it out.")
    content = Target.named(dialect or suffix[1:]).content(model, table or DEFAULT_TABLE, mean)
    with writing(path) as file:
        file.write(content)
