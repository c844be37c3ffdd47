"""Text that is cut to fit a chart. It imports no Altair, so models may use it."""

USUAL_LENGTH = 28


def shortened(text: str, most: int = USUAL_LENGTH) -> str:
    """Cut in the middle, since names often differ at the end, and a condition ends in its value."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
