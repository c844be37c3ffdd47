import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.texts import reviews
from yanagi.data.text import grams
from yanagi.data.text.detection import looks_like_text
from yanagi.data.text.grams import Grams, Vocabulary, normalised, without_word, words_in


def word_grams(string):
    words = string.split()
    return [*words, *zip(["", *words], words, strict=False)]


def letter_grams(string):
    padded = f" {string} "
    return [padded[i : i + n] for n in (2, 3, 4) for i in range(len(padded) - n + 1)]


@pytest.mark.parametrize(("unit", "analyzer"), [("words", word_grams), ("letters", letter_grams)])
@pytest.mark.parametrize("batch", [300, 10**6])
def test_the_matrix_is_scikit_learns_tf_idf_of_grams_that_five_rows_share(unit, analyzer, batch, monkeypatch):
    monkeypatch.setattr(grams, "_CHARACTERS_IN_A_BATCH", batch)
    strings = list(map(normalised, reviews(80)["review"]))
    n_rows = 1 + np.arange(80) % 3
    ours = Vocabulary.learn(strings, n_rows, unit, 10**6).matrix(strings)
    oracle = TfidfVectorizer(analyzer=lambda s: map(str, analyzer(s)), min_df=5, binary=True, smooth_idf=False)
    theirs = oracle.fit(np.repeat(strings, n_rows)).transform(strings)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_the_hashes_that_model_files_hold_never_change():
    assert Grams.of(["ab 柳"], "words").hashes.tolist() == [361358342, 2817113762, 3567784595, 367163712]
    assert Grams.of(["a柳"], "letters").hashes.tolist()[:4] == [916791003, 2425673665, 922032984, 342644575]


def test_words_end_where_scripts_meet_and_are_deleted_whole():
    assert words_in(normalised("ｻｲｽﾞは最高! Size ４２")) == {"サイズ", "は", "最高", "size", "42"}
    assert words_in("质量非常好") == {"质量", "量非", "非常", "常好"}
    assert without_word("top stop, top-top tops", "top") == "stop, - tops"
    assert without_word("质量非常好", "非常") == "质量好"


def names(first, last, space):
    return [f"{a}{space}{b}" for a in first for b in last]


@pytest.mark.parametrize(
    ("strings", "n_rows", "is_text"),
    [
        (reviews(200)["review"], 200, True),
        (reviews(200, "ja")["review"], 200, True),
        (names(["林", "森", "佐藤", "鈴木", "高橋", "田中"], ["太郎", "花子", "一郎", "愛", "誠"], " "), 30, True),
        (names(["Ann", "Bo", "Cy", "Di", "Eve", "Fay"], ["Lee", "Ng", "Roy", "Wu", "Zed"], " "), 30, True),
        ([f"{k} bhp" for k in range(150)], 1000, True),
        (
            names(["North", "South", "East", "West", "Old", "New"], ["Bay", "Hill", "Park", "End"], " "),
            3000,
            False,
        ),
        ([f"Order no {k}" for k in range(200)], 200, False),
        ([f"C{k:05}-X" for k in range(200)], 200, False),
        ([f"{k * 2654435761:x}" for k in range(200)], 200, False),
        ([f"user{k}@example.org" for k in range(200)], 200, False),
        ([f"顧客{k}" for k in range(200)], 200, False),
    ],
)
def test_text_is_told_from_categories_and_ids(strings, n_rows, is_text):
    assert looks_like_text(sorted(set(strings)), n_rows) == is_text
