import pickle
import threading
from string import Formatter

import pytest
from markupsafe import Markup

import yanagi as yg
from tests.report import catalogues
from yanagi.core.translation import Message, in_language, languages, tr, translated, trn


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


@pytest.mark.parametrize("language", languages()[1:])
def test_every_message_is_translated_with_its_own_fields(language):
    catalog = catalogues.catalogue(language)
    hint = "Run python -m tests.report.catalogues, and translate what it lists."
    assert {each.id for each in catalog if each.id} == catalogues.messages(), hint
    assert catalogues.untranslated(catalog) == [], hint
    for each in catalog:
        if each.id:
            english, own = (each.id[-1], each.string[-1]) if each.pluralizable else (each.id, each.string)
            assert fields(own) == fields(english), english


def test_a_message_is_english_until_it_is_translated():
    message = pickle.loads(pickle.dumps(Message("{firsts} and {last}", firsts="{a}", last=Message("Contents"))))
    with in_language("ja"):
        assert message == "{a} and Contents"
        assert translated(message) == "{a}、目次"
        assert translated("Contents") == "Contents"  # as a user's column might be named


def test_the_language_stays_in_its_own_thread():
    seen = []
    with in_language("ja"):
        thread = threading.Thread(target=lambda: seen.append(tr("Contents")))
        thread.start()
        thread.join()
    assert seen == [tr("Contents")] == ["Contents"]


def test_plurals_lists_and_html():
    assert [trn("{n:,} row", "{n:,} rows", n) for n in (1, 1200)] == ["1 row", "1,200 rows"]
    assert tr("{a:and}; {b:quoted}", a="xyz", b=range(7)) == "x, y and z; 0, 1, 2, 3, 4 and 2 more"
    assert tr("{a} < {b}", a=Markup("<b>x</b>"), b="<i>") == Markup("<b>x</b> &lt; &lt;i&gt;")


def test_an_unknown_language_is_refused_by_name():
    with pytest.raises(yg.YanagiError, match=r"language.*'ja'"), in_language("../ja"):
        pass
