"""Rewriting opening hours as people type them into the grammar that they mean."""

import re

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_WEEK = [day[:2] for day in _DAYS.split()]
_YEAR = [month[:3] for month in _MONTHS.split()]
_SPELLINGS = {
    **{day[:end].lower(): day[:2] for day in _DAYS.split() for end in (2, 3, None)},
    **{month[:end].lower(): month[:3] for month in _MONTHS.split() for end in (3, None)},
    **{"sept": "Sep", "ph": "PH", "sh": "SH"},
}
_GERMAN_DAYS = {"di": "Tu", "mi": "We", "do": "Th", "so": "Su"}
_IS_GERMAN = re.compile(r"\b(mo|fr|sa\W+so)\b")
"""Elsewhere `Di` and `Do` are Sunday, and `So` is Saturday."""

_WEEKDAY = f"(?:{'|'.join(_WEEK)}|PH|SH)"
_MONTH = f"(?:{'|'.join(_YEAR)})"
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_WHOLE_HOURS = re.compile(r"(?<![\w:.\[+-])(\d\d?) ?- ?(\d\d?)( ?(?:h|uhr))?(?![\w:.\]-])")
_MENDS = [
    *((rf"({name}) ?([-,]) ?(?={name})", r"\1\2") for name in (_WEEKDAY, _MONTH)),
    (rf"({_WEEKDAY}|{_MONTH}): ?", r"\1 "),
    (r"(:\d\d), (?=\d\d?:)", r"\1,"),
    (rf"(:\d\d) (?={_WEEKDAY})", r"\1, "),
    (r"^[ ;]+|[ ;]+$", ""),
]
_SPAN = r"\d\d:\d\d-\d\d:\d\d"
_RULE_WITH_TIMES = re.compile(rf"(?:([^:]*) )?({_SPAN}(?:,{_SPAN})*)")


def mended(text: str) -> str:
    """Mend letter case, spaces, the names of days, dates and hours without minutes."""
    text = re.sub(r"\s+", " ", re.sub(r"[\u2010-\u2015]", "-", text.lower()))
    words = _SPELLINGS | _GERMAN_DAYS if _IS_GERMAN.search(text) else _SPELLINGS
    text = re.sub("[a-z]+", lambda word: words.get(word[0], word[0]), text)
    text = _ISO_DATE.sub(lambda date: f"{date[1]} {_YEAR[int(date[2]) - 1]} {date[3]}", text)
    if not re.search(f"{_MONTH}|week", text):
        text = _WHOLE_HOURS.sub(_with_minutes, text)
    for pattern, replacement in _MENDS:
        text = re.sub(pattern, replacement, text)
    return text


def _with_minutes(span: re.Match[str]) -> str:
    """`11-04` alone might be months."""
    begin, end = int(span[1]), int(span[2])
    may_be_months = 1 <= begin <= 12 and 1 <= end <= 12 and not span[3]
    if max(begin, end) > 24 or (may_be_months and not re.search(_WEEKDAY, span.string)):
        return span[0]
    return f"{begin:02}:00-{end:02}:00"


def without_lost_times(spelled: str) -> str:
    """Join the rules of which the grammar would let the later erase the earlier by mistake.

    After a semicolon, a rule replaces all that was said of its days. Nobody means that in
    `Mo 07:00-09:00; 16:00-18:00`, or for the Saturday morning of `Fr 22:00-06:00; Sa 10:00-12:00`.
    """
    rules: list[str] = []
    for rule in spelled.split("; "):
        own = _RULE_WITH_TIMES.fullmatch(rule)
        same = [at for at, earlier in enumerate(rules) if own and _days(earlier) == _days(rule)]
        if own and (same or (rules and not own[1] and _days(rules[-1]) is not None)):
            rules[same[-1] if same else -1] += f",{own[2]}"
        else:
            rules.append(rule)

    count, named = 0, set[int]()
    while count < len(rules) and (days := _weekdays(rules[count])) and not days & named:
        count, named = count + 1, named | days
    spans = re.findall(r"(\d\d:\d\d)-(\d\d:\d\d)", " ".join(rules[:count]))
    if any(end <= begin or end > "24:00" for begin, end in spans):
        rules[:count] = [", ".join(rules[:count])]
    return "; ".join(rules)


def _days(rule: str) -> str | None:
    """Return what stands before a rule's times, or None if it does not end in times."""
    match = _RULE_WITH_TIMES.fullmatch(rule)
    return (match[1] or "") if match else None


def _weekdays(rule: str) -> set[int]:
    """Return the days of a rule that has only weekdays and times, and otherwise none."""
    days: set[int] = set()
    for span in (_days(rule) or "").split(","):
        names = span.split("-")
        if not set(names) <= set(_WEEK):
            return set()
        first, last = _WEEK.index(names[0]), _WEEK.index(names[-1])
        days |= {(first + later) % 7 for later in range((last - first) % 7 + 1)}
    return days
