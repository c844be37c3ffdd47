"""Made-up tables whose outcome lies in the words of a column."""

import numpy as np
import polars as pl

_VOCABULARIES = {
    "en": (
        " ",
        "superb",
        "awful",
        [
            "the",
            "parcel",
            "came",
            "on",
            "time",
            "with",
            "a",
            "box",
            "and",
            "this",
            "shirt",
            "was",
            "blue",
            "for",
            "my",
            "son",
        ],
    ),
    "ja": (
        "",
        "最高",
        "最悪",
        [
            "商品",
            "が",
            "昨日",
            "届き",
            "ました",
            "サイズ",
            "は",
            "普通",
            "で",
            "色",
            "も",
            "写真",
            "と",
            "同じ",
            "です",
        ],
    ),
}


def reviews(n_rows=400, language="en", seed=0):
    """`y` is 2 higher where the review praises, and 2 lower where it blames. Row 0 alone names somebody."""
    rng = np.random.default_rng(seed)
    space, good, bad, filler = _VOCABULARIES[language]
    mood = rng.integers(-1, 2, n_rows)
    texts = []
    for own in mood:
        words = list(rng.choice(filler, 8))
        if own:
            words.insert(rng.integers(8), good if own > 0 else bad)
        texts.append(space.join(words))
    texts[0] += " Zebulon"
    x = rng.normal(size=n_rows)
    return pl.DataFrame({"review": texts, "x": x, "y": 2 * mood + 0.5 * x + 0.3 * rng.normal(size=n_rows)})
