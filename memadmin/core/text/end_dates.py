"""Reads the end that a fact names: "until 20 December", "this week", "for the next two days".

A wrong end loses a true fact, and a missed one only keeps a stale fact. So a text gets none if it also tells of
the past, of a habit, of something that begins, or of a second thing. A period such as "today" dates an event as often
as it ends a state, and a bare month or weekday comes round again, so those count only beside a state known to pass.
"""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

from dateutil.relativedelta import SU, relativedelta

_LONGEST = 400
_UNTIL = {
    "en": r"until|till|til|through|thru|back on|(?:from|between) (?:\S+ ){1,3}?(?:to|and)",
    "de": r"bis",
    "es": r"hasta",
    "fr": r"jusqu['’](?:au|à|en)",
    "pt": r"até",
    "it": r"fino a(?:l|ll['’])?",
    "nl": r"tot en met|t/m|tot",
}
_UNTIL_CUE = re.compile(
    r"\b(?:" + "|".join(f"(?P<{lang}>{cue})" for lang, cue in _UNTIL.items()) + r")(?!\w) ?"
)
_UNTIL_CJK = re.compile(
    r"[到至](?:(\d{4})年)?(\d{1,2})月(\d{1,2})[日号]|(?:(\d{4})年)?(\d{1,2})月(\d{1,2})日まで"
)
_DATE_FILLER = re.compile(
    r"^(?:(?:at least|about|around|the|end|of|early|mid|late|this|coming|zum|ende|el|finales|de|fin|le|o|dia|fine|eind)"
    r"[ -])+"
)
_END_OF_MONTH = relativedelta(day=31)
# Each gives the last day, from the day of observation.
_PERIODS = [
    (re.compile(rf"\b(?:{words})\b" + (f"|{cjk}" if cjk else "")), step)
    for words, cjk, step in (
        (
            "next week(?:end)?|nächste woche|(?:próxima semana|semana que viene)|semaine prochaine|volgende week",
            "下周|来週",
            relativedelta(weekday=SU(2)),
        ),
        (
            "next month|nächsten monat|próximo m[eê]s|mois prochain",
            "下个月|来月",
            relativedelta(months=1, day=31),
        ),
        (
            "this week(?:end)?|(?:rest|end) of the week|diese woche|[dn]?esta semana|cette semaine|questa settimana"
            "|deze week",
            "本周|这周|今週",
            relativedelta(weekday=SU),
        ),
        (
            "this month|(?:rest|end) of the month|diesen monat|[dn]?este m[eê]s|ce mois|questo mese|deze maand",
            "本月|这个月|今月",
            _END_OF_MONTH,
        ),
        ("(?:rest|end) of (?:the|this) year", "", relativedelta(month=12, day=31)),
        ("tomorrow", "明天|明日", relativedelta(days=1)),
        (
            "today|tonight|this (?:morning|afternoon|evening)|heute|hoy(?! en)|aujourd['’]hui|hoje(?! em)|oggi|vandaag",
            "今天|今日",
            relativedelta(),
        ),
    )
]
_COUNTS = {
    word: count
    for count, words in enumerate(
        [
            "a one",
            "two zwei dos deux dois duas due twee",
            "three couple drei tres trois três tre drie",
            "four vier cuatro quatre",
            "five fünf cinco cinq",
            "six sechs seis",
            "seven few several sieben siete sept",
            "eight acht ocho huit",
            "nine",
            "ten zehn diez dix",
            "eleven",
            "twelve",
        ],
        1,
    )
    for word in words.split()
}
_UNITS = {
    "hours": "hours?|stunden|horas|heures",
    "days": "days?|tagen?|d[ií]as|jours|giorni|dagen",
    "fortnights": "fortnight",
    "weeks": "weeks?|wochen|semanas|semaines|settimane|weken",
    "months": "months?|monaten?|meses|mois|mesi|maanden",
}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = "(?:" + "|".join(f"(?P<{unit}>{words})" for unit, words in _UNITS.items()) + ")"
_DURATION = re.compile(
    rf"\b(?:(?:for|over|during) (?:the (?:next|coming)|another)|nächsten|próxim[oa]s|prossim[ie]|komende|les)"
    rf"(?: {_COUNT})?(?: of| more| prochaine?s)? {_UNIT}\b"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_PASSING_STATE = re.compile(
    # Where somebody is, and whether they can be reached.
    r"(?:^|\b(?:is|are|am|be|currently|user|customer) "
    r"|['’][sm] )(?:not )?(?:in|at|out|off)\b(?! (?:remission|recovery|love|as)\b)"
    r"|\bon (?:\w+ ){0,2}?(?:call|duty|leave|shifts?|nights|hold|tour|site|break|crutches|antibiotics|rest|diet"
    r"|course|cleanse)\b|\b(?:away|abroad|overseas|holidays?|vacation|pto|ooo|trip|sabbatical|honeymoon"
    r"|conference|hotel|hospital|busy|swamped|(?:un)?available|(?:un)?reachable|offline|remote(?:ly)?|wfh"
    r"|from (?:home|the \w+)|out of \w+|off work|jury|(?:night|late|early) shifts?|exams|guests|visitors"
    # How they feel.
    r"|sick|ill|unwell|a cold|flu|covid|fever|headache|migraine|sore|tired|stressed|jet.?lag\w*|quarantine"
    # What they are doing for now.
    r"|(?:travell?|visit|stay|attend|cover|recover|host|fast|avoid|feel|focus|study|revis|prepar|camp|ski|hik"
    r"|tour|driv|borrow|rest|isolat|car|sitt|babysitt|renovat|skipp|drink)ing|looking after|nights|overtime"
    r"|working (?:late|on|in)|taking (?:\w+ ){1,2}off|antibiotics|rental|spare"
    # What is put off, or arranged for now.
    r"|paused|suspended|(?:office|shop|store) is closed|frozen|is down|snoozed|muted"
    r"|(?:unable to|cannot|can['’]t|do(?:es)? not|don['’]t|not to be"
    r"|no) (?:\w+ )?(?:call|contact|disturb|phone|deliver|meet|e-?mail|text|reach|work)\w*|deliver\w*|parcels"
    r"|temporar\w+|loaner|freeze|(?:prefers|wants) (?:\w+ )?(?:calls|e-?mails?|sms|texts)"
    r"|(?:today|week|month) only|(?:only|just) (?:this|today)|(?:rest|remainder) of|for (?:this|today|tonight)"
    r"|urlaub|ferien|krank\w*|erkältet|unterwegs|verreist|\w*reise|erreichbar|zu hause|homeoffice|abwesend|besuch"
    r"|ist (?:\w+ ){0,2}?i[nm]|vacaciones|viaje|viajando|enferm[oa]|desde casa|de baja|fuera|ocupad[oa]"
    r"|est[áa] e[nm]|vacances|congés?|déplacement|voyage|malade|absente?|télétravail|est à|férias|viagem|doente"
    r"|de casa|ferie|vacanza|viaggio|malat[oa]|da casa|vakantie|ziek|afwezig|verlof|thuis)\b"
    r"|休假|出差|请假|在家|旅[行游]|感冒|休暇|出張|在宅|休み|風邪"
)
_NOT_PASSING = re.compile(
    # The past.
    r"\b(?:was|were|had|did|didn['’]t|used to|ago|since|got|bought|began|became|took|made|left|quit|lost|won|met"
    r"|sold|told|gave|found|went|came|broke|built|paid|spent|born|ran|taught|drove|ate|kept|held|wrote|chose|died"
    r"|previously|former(?:ly)?|ha(?:s|ve) (?:been|gone|just)|war|waren|hatte|seit|wurde|fue|era|estuvo|vivió"
    r"|trabajó|était|depuis|foi|\w{0,4}ge\w{3,}(?:t|en)(?=[.,]?$)|\w+ó|a \w+é|est \w+ée?"
    # A habit.
    rf"|winters|summers|season(?:al)?|hay fever|default|every|each|always|usually|normally|never"
    rf"|often|daily|weekly|monthly|yearly|annually|weekdays|{_WEEKDAY}s"
    rf"|{_WEEKDAY} (?:to|through|thru|until|till) {_WEEKDAY}(?! (?:this|next) week)|jede[nrs]?|immer|cada|siempre"
    r"|chaque|toujours|sempre|ogni|elke|altijd|(?:montags?|lunes|lundi) (?:bis|hasta|jusqu)"
    # What lasts, whatever else the text says, and an end that is in doubt.
    r"|allerg\w+|diabet\w+|co?eliac|asthma\w*|epilep\w+|chronic\w*|diagnos\w+|wheelchair|intoleran\w+|likes|loves"
    r"|pregnant|deaf|blind|guide dog|permanent\w*|for good|favou?rite|name|or (?:later|longer)"
    # Something that begins, or that follows.
    r"|new|newly|first (?:day|time)|becom(?:es?|ing)|start(?:s|ing)?|begin(?:s|ning)?"
    r"|mov(?:es?|ing) (?:to|in|into|house)|join(?:s|ing)|switch(?:es|ing)|relocat\w+|marr(?:y|ies|ying)"
    r"|retir(?:es|ing)|turn(?:s|ing)|birthday|anniversary|effective|as of|onwards?|now on|then|after(?:wards)?"
    r"|thereafter|from (?:today|tomorrow|next|this)|ab|danach|beginnt|zieht|desde(?! casa)|partir|empieza|muda"
    r"|luego|puis|commence|déménage|vanaf)\b|[了每]|から|毎|した"
)
_PRESENT = re.compile(
    r"^(?:the )?(?:user |customer )?\w+s\b|\b(?:is|are|am|will|has|currently|\w{3,}ing|ist|hat|está|est)\b"
)
_CLOCK_TIME = re.compile(r"(?:las |às |alle )?\d{1,2}(?:[:.]\d\d)? ?(?:uhr|uur|h|horas|heures)\b")
_RANGE_START = re.compile(
    rf"\b(?:(?:von|vom|van) \S+|mon|tues?|wed|thu|fri|{_WEEKDAY}|(?:mon|diens|donners|frei)tag|mittwoch"
    r"|\w+dag|lunes|martes"
    r"|january|february|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber) $"
)
_PAST_VERB = re.compile(
    r"\b(?:(is|are|am|be|being|been|currently|remains|stays|['’][sm]) (?:\w+ )?)?(\w{3,}ed)\b"
)
# These name a state, or only report one.
_STATES = frozenset(
    """closed paused suspended blocked booked frozen limited reduced delayed postponed deferred waived extended
    disabled locked snoozed muted reserved scheduled unused based stationed requested asked mentioned noted stated
    indicated reported confirmed need speed feed tired stressed swamped""".split()  # noqa: SIM905
)
_SECOND_SENTENCE = re.compile(r"[;\n。；]\s*\S|(?<!\d)(?<!\b[a-z]{3})(?<!\b[a-z]{2})[.!?] +\w")
_SECOND_CLAUSE = re.compile(
    r"(?:,|\b(?:and|but|und|aber|y|pero|et|mais)\b) (?:(?:he|she|they|i|also) )?"
    r"(?:is|has|am|have|are|lives|works|prefers|likes|loves|uses|owns|allergic|ist|hat|es|está|tiene|est)\b"
    r"|\b(?:who|which|but)\b"
)
# What joins two statements. Before a capital or a digit it only joins names: "Austin, Texas", "Spain and Portugal".
_JOINT = re.compile(
    r"(?:,|\s[-–—]|\s(?:and|und|y|et|while|plus))\s(?!(?!\w+day\b)[A-ZÀ-Þ\d]"
    r"|(?:so|the \d|returning|back|please)\b)|[(\"“]"
)
_CONTACT = re.compile(r"(?:contact|call|e-?mail|reach|text)\b")
# Part of a name, a possessive, or the day on which something was said.
_NAMES_NO_END = re.compile(
    r"(?<=\w )(?:To(?:day|morrow|night)|This Week)\b|\bNew (?=[A-Z])|(?i:\b(?:today|tomorrow|week|month)['’]s\b"
    r"|\b(?:said|says|mentioned|noted|stated|reported|confirmed|indicated) (?:today|this \w+)"
    r"|^(?:today|this \w+),? (?:the )?\w+ (?:said|says|mentioned|noted|stated|reported|confirmed|indicated))"
)
_DATED_OPENING = re.compile(r"(?i)^(?:until|for the|this|next|today|tomorrow)\b[^,]{0,25},")
# A length that runs from the period that the text names: "flying to Sydney tomorrow for six months".
_FURTHER = re.compile(rf"\bfor (?:about )?{_COUNT} {_UNIT}\b")


def end_named_by(text: str, observed_at: datetime) -> datetime | None:
    """The end of the last day that the text names, in UTC. None if it names no end, or one before it was observed."""
    if len(text) > _LONGEST:
        return None
    text = _NAMES_NO_END.sub("", text)
    parts = _JOINT.split(_DATED_OPENING.sub("", text))
    text, observed_at = " ".join(text.lower().replace("\n", ";").split()), observed_at.astimezone(UTC)
    cues = [*_UNTIL_CUE.finditer(text)]
    cjk, duration = _UNTIL_CJK.search(text), _DURATION.search(text)
    periods = [step for pattern, step in _PERIODS if pattern.search(text)]
    if not (cues or cjk or duration or periods) or not _is_passing(text):
        return None
    if len(parts) > 1 and not all(_goes_with_the_end(part.lower().strip()) for part in parts):
        return None
    today, passes = observed_at.date(), bool(_PASSING_STATE.search(text))
    days = [_date_after(cue, today, passes=passes) for cue in cues]
    if any(days) or any(_opens_period(cue) for cue in cues) or (passes and not _FURTHER.search(text)):
        days += [today + step for step in periods]
    if cjk:
        days.append(_cjk_date(cjk, today))
    is_counted = duration and (passes or duration["count"])
    if duration and is_counted and not (duration[0].startswith("les") and "prochain" not in duration[0]):
        days.append((observed_at + _length(duration)).date())
    # "Until further notice", or until a day that cannot be read: the periods beside it are not its end.
    if cues and cues[0][0].startswith(("until", "til")) and not days[0] and not _opens_period(cues[0]):
        return None
    last = max(filter(None, days), default=None)
    return datetime.combine(last, time(23, 59, 59), UTC) if last and last >= today else None


def _is_passing(text: str) -> bool:
    if _NOT_PASSING.search(text) or _SECOND_SENTENCE.search(text) or _SECOND_CLAUSE.search(text):
        return False
    return all(be or verb in _STATES for be, verb in _PAST_VERB.findall(text))


def _goes_with_the_end(part: str) -> bool:
    is_next_stop = part.startswith(("in ", "at "))
    return bool(
        _UNTIL_CUE.match(part) or _CONTACT.match(part) or (_PASSING_STATE.search(part) and not is_next_stop)
    )


def _opens_period(cue: re.Match[str]) -> bool:
    return any(pattern.search(cue.string[cue.end() :][:30]) for pattern, _ in _PERIODS)


def _length(duration: re.Match[str]) -> relativedelta:
    word = duration["count"] or ("one" if duration[0][-1] not in "sn" else "few")
    count, unit = _COUNTS.get(word) or int(word), next(unit for unit in _UNITS if duration[unit])
    return relativedelta(weeks=2 * count) if unit == "fortnights" else relativedelta(**{unit: count})


def _cjk_date(named: re.Match[str], today: date) -> date | None:
    year, month, day = named.groups()[:3] if named[2] else named.groups()[3:]
    if not 1 <= int(month) <= 12 or (year and int(year) < 1900):
        return None
    found = today + relativedelta(year=int(year or today.year), month=int(month), day=int(day))
    return found if year or found >= today else found + relativedelta(years=1)


def _date_after(cue: re.Match[str], today: date, *, passes: bool) -> date | None:
    """The longest run of words after the cue that reads as a date. `passes` if the text names a state that does."""
    before, after = cue.string[: cue.start()], cue.string[cue.end() :]
    if _CLOCK_TIME.match(after):
        return None
    words = _DATE_FILLER.sub("", after).split()[:6]
    is_range = cue[0].startswith(("from", "between")) or bool(_RANGE_START.search(before))
    for count in range(len(words), 0, -1):
        phrase = " ".join(words[:count]).rstrip(",.!)")
        # "April to July" and "the 1st to the 5th" come round again. "Through June" may name a person.
        recurs = not re.search(r"\d", phrase) or re.fullmatch(r"\d{1,2}\w\w", phrase)
        if recurs and (is_range or not (passes or _is_plain_until(cue, phrase))):
            continue
        # A card's 03/27 is a month.
        if re.fullmatch(r"\d\d/\d\d", phrase) and not passes:
            return None
        # Numbers alone are as often a version, an amount or a range.
        if re.fullmatch(r"[\d.]+", phrase) and phrase.count(".") < 2:
            is_year = "." not in phrase and count == len(words) and cue[0].startswith(("until", "til"))
            if not is_year:
                continue
        if day := re.fullmatch(r"(\d{1,2})(?:st|nd|rd|th)", phrase):
            return today + relativedelta(day=int(day[1]), months=int(int(day[1]) < today.day))
        if found := _parse(phrase, cue.lastgroup or "en", today):
            return found
    return None


def _is_plain_until(cue: re.Match[str], phrase: str) -> bool:
    """Without a verb in the present, "at Google until June" is as likely to mean last June."""
    is_near = re.fullmatch(rf"(?:next )?{_WEEKDAY}", phrase) or _PRESENT.search(cue.string)
    return bool(is_near) and not cue[0].startswith("thr")


def _parse(phrase: str, language: str, today: date) -> date | None:
    # A bare number is no date, and 01/02 is either of two: the later reading is the safe one.
    if re.fullmatch(r"\d{1,3}|\d{5,}|\w{1,2}", phrase):
        return None
    is_numeric = re.match(r"\d{1,2}[/.-]\d{1,2}\b", phrase)
    # From yesterday, so that today's own date is not put off by a year. A weekday is never today.
    base = today - timedelta(days=1) if re.search(r"\d", phrase) else today
    found = []
    for order in ("DMY", "MDY") if is_numeric and language == "en" else ("",):
        parsed = _parser(language, base, order).get_date_data(phrase)
        if parsed.date_obj and not (parsed.period == "time" and parsed.date_obj.date() <= today):
            found.append(parsed.date_obj.date())
    if re.fullmatch(r"\d{1,2}/\d{1,2}", phrase):
        found = [day for day in found if day <= today + relativedelta(years=1)]  # Or 12/20 is December 2120.
    if found and re.match(rf"next {_WEEKDAY}", phrase):
        return max(
            found[0], today + relativedelta(days=1, weekday=SU) + relativedelta(days=found[0].isoweekday())
        )
    return max(found, default=None)


@lru_cache(maxsize=64)
def _parser(language: str, base: date, order: str) -> Any:
    from dateparser.date import DateDataParser  # It takes 0.15 s to import, and most facts name no date.

    settings = {
        "RELATIVE_BASE": datetime.combine(base, time()),
        "PREFER_DATES_FROM": "future",
        "PREFER_DAY_OF_MONTH": "last",
        "PREFER_MONTH_OF_YEAR": "last",
        "RETURN_TIME_AS_PERIOD": True,
        "PARSERS": ["absolute-time"],
    }
    return DateDataParser(languages=[language], settings=settings | ({"DATE_ORDER": order} if order else {}))
