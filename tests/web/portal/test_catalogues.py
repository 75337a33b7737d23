"""The compiled catalogues are committed, so that nobody needs gettext to install. These keep them current."""

import ast
import gettext
import re
from pathlib import Path

import pytest
from django.conf import settings
from django.utils.translation import templatize

from memadmin.web.portal.decorators import LANGUAGES, SOURCE_LANGUAGE

PACKAGE, TEMPLATES = Path(settings.PACKAGE_DIR), Path(settings.ASSETS_DIR) / "templates"
TRANSLATED = sorted(LANGUAGES.keys() - {SOURCE_LANGUAGE})
_LITERAL = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_CALL = re.compile(rf"\b(?:_|n?gettext|gettext_lazy)\(\s*({_LITERAL})")


def marked_strings():
    sources = [file.read_text("utf-8") for file in (PACKAGE / "web/portal").glob("*.py")]
    sources += [templatize(file.read_text("utf-8")) for file in (TEMPLATES / "portal").iterdir()]
    return {ast.literal_eval(literal) for source in sources for literal in _CALL.findall(source)}


def written(language):
    """The .po file, keyed as Python's gettext keys a catalogue."""
    entries, lines = (
        {},
        (PACKAGE / f"locale/{language}/LC_MESSAGES/django.po").read_text("utf-8").replace('"\n"', ""),
    )
    for keyword, literal in re.findall(r'^(msgid|msgstr\S*) (".*")$', lines, re.MULTILINE):
        if keyword == "msgid":
            source = ast.literal_eval(literal)
        elif source:
            entries[source if keyword == "msgstr" else (source, int(keyword[-2]))] = ast.literal_eval(literal)
    return entries


@pytest.mark.parametrize("language", TRANSLATED)
def test_every_string_is_translated_and_none_is_left_over(language):
    entries = written(language)
    assert {key if isinstance(key, str) else key[0] for key in entries} == marked_strings()
    assert all(entries.values())
    for source, translation in entries.items():
        if isinstance(source, str):
            assert set(re.findall(r"%\(\w+\)s", translation)) == set(re.findall(r"%\(\w+\)s", source))


@pytest.mark.parametrize("language", TRANSLATED)
def test_the_compiled_catalogue_is_current(language):
    compiled = gettext.translation("django", PACKAGE / "locale", [language])._catalog
    assert {key: text for key, text in compiled.items() if key} == written(language), (
        "Run msgfmt: see docs/contributing.md."
    )
