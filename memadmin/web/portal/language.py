"""Chooses the portal's language: the visitor's choice, or else their browser's."""

from django.http import HttpRequest
from django.utils.translation.trans_real import parse_accept_lang_header

SOURCE_LANGUAGE = "en"
LANGUAGES = {"en": "English", "de": "Deutsch", "es": "Español"}
COOKIE = "memadmin_language"


def language_of(request: HttpRequest) -> str:
    accepted = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    wanted = [request.GET.get("lang"), request.COOKIES.get(COOKIE)]
    wanted += [code.partition("-")[0] for code, quality in accepted if quality]
    return next((code for code in wanted if code and code in LANGUAGES), SOURCE_LANGUAGE)
