"""The name under which a page is written."""

import os
from collections.abc import Collection
from pathlib import Path

from yanagi.core.errors import YanagiError

_DOCUMENTS = (".pdf", ".docx", ".pptx", ".xls", ".xlsx", ".csv", ".json", ".parquet", ".png", ".svg")


def check_page_name(path: str | os.PathLike[str], written: Collection[str]) -> None:
    """Refuse a name that promises a format which is not among those `written`, since the file would not open."""
    suffix = Path(path).suffix.lower()
    if suffix in _DOCUMENTS and suffix not in written:
        remedy = " For a PDF, print the page from a browser." if suffix == ".pdf" else ""
        raise YanagiError(f"Cannot write this as {suffix}. Give a name that ends in {' or '.join(written)}.{remedy}")
