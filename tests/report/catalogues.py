"""Brings each language's catalogue up to date with the source: `python -m tests.report.catalogues [NEW_LANGUAGE]`.

Entries are sorted and name no line, so that a catalogue changes only where a message does.
"""

import sys

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from yanagi.core.translation import LOCALE_FOLDER, languages

KEYWORDS = {"tr": None, "trn": (1, 2), "Message": None, "translatable": None}


def messages():
    """Every text that the source marks. One with a plural is a pair."""
    found = extract_from_dir(LOCALE_FOLDER.parent, [("**.py", "python")], keywords=KEYWORDS)
    return {message for _, _, message, *_ in found if message}


def catalogue(language):
    path = LOCALE_FOLDER / f"{language}.po"
    if not path.exists():
        return Catalog(language, project="yanagi", header_comment="", fuzzy=False, last_translator="yanagi")
    with path.open("rb") as file:
        return read_po(file)


def write(language, catalog):
    for message in catalog:
        message.flags.clear()  # the tests check the fields, which gettext's own formats do not describe
    with (LOCALE_FOLDER / f"{language}.po").open("wb") as file:
        write_po(file, catalog, width=120, no_location=True, sort_output=True, ignore_obsolete=True)


def untranslated(catalog):
    return [each.id for each in catalog if each.id and not all(each.string if each.pluralizable else [each.string])]


def update(language):
    template = Catalog()
    for message in messages():
        template.add(message)
    catalog = catalogue(language)
    catalog.update(template, no_fuzzy_matching=True, update_creation_date=False)
    write(language, catalog)
    return catalog


if __name__ == "__main__":
    for language in sys.argv[1:] or languages()[1:]:
        for message in untranslated(update(language)):
            print(f"{language}.po lacks {message!r}")
