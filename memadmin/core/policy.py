"""What an admin decides: trust, expiry, redaction, triage and the budget."""

import re
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from memadmin.core import limits
from memadmin.core.enums import Kind, SourceClass, Status
from memadmin.core.errors import Invalid
from memadmin.core.hashes import subject_key
from memadmin.core.judge.subjects import Subject, subject_words
from memadmin.core.text.search import LANGUAGES
from memadmin.core.triage.rules import TriageRule, validate_rules

Unit = Literal["bytes", "utf16"]

STAFF_SOURCE = "staff"
OWN_SOURCE = "agent"
VOUCHED_SOURCE = "agent_vouched"
USER_SOURCE = "user"
SOURCE_TYPE = re.compile(r"[a-z_]{1,32}")

MOST_DAYS = 36_500
MOST_BUDGET_LINES = 10_000
MOST_BUDGET_SIZE = limits.MIB
MOST_SUBJECTS = 500
MOST_LISTED_SUBJECTS = 200
MOST_ALIASES = 20
MOST_LANGUAGES = 8
MOST_SPOT_CHECKS = 1_000


@dataclass(frozen=True, slots=True)
class Budget:
    lines: int = 200
    size: int = 25_000
    unit: Unit = "bytes"


@dataclass(frozen=True, slots=True)
class Policy:
    trusted_types: tuple[str, ...] = (USER_SOURCE, "system", VOUCHED_SOURCE)
    # Lifetimes in days. None is never.
    fact_days: int | None = 365
    page_days: int | None = None
    episode_days: int | None = 90
    note_days: int | None = 7
    claim_days: int | None = 30
    history_days: int = 90
    transcript_days: int = 30
    # Credentials are always redacted. These are the optional kinds.
    redact: tuple[str, ...] = ("card", "iban", "national_id")
    # Empty allows every subject.
    allowed_subjects: tuple[str, ...] = ()
    # Added to the judge's starter list. They apply to the modes `add` and `auto`.
    subjects: tuple[Subject, ...] = ()
    # Search stems these as well as English.
    languages: tuple[str, ...] = ()
    budget: Budget = field(default_factory=Budget)
    # The first that matches a claim decides it. With none, every claim is queued.
    triage_rules: tuple[TriageRule, ...] = ()
    # How many of a day's acceptances staff check.
    spot_checks: int = 20

    def source_class(self, source_type: str) -> SourceClass:
        if source_type == STAFF_SOURCE or source_type in self.trusted_types:
            return SourceClass.TRUSTED
        return SourceClass.OWN if source_type in (OWN_SOURCE, VOUCHED_SOURCE) else SourceClass.OUTSIDE

    def lifetime_days(self, kind: str, status: str, *, is_page: bool) -> int | None:
        if kind == Kind.EPISODIC:
            return self.episode_days
        if kind == Kind.WORKING:
            return self.note_days
        if status == Status.CLAIMED:
            return self.claim_days
        return self.page_days if is_page else self.fact_days

    def expiry(self, kind: str, status: str, *, is_page: bool, since: datetime) -> datetime | None:
        days = self.lifetime_days(kind, status, is_page=is_page)
        return None if days is None else since + timedelta(days=days)

    def settings(self) -> dict[str, Any]:
        """Every setting by a flat name."""
        values: dict[str, Any] = asdict(self) | {"triage_rules": self.triage_rules}
        budget = values.pop("budget")
        return values | {f"budget_{name}": value for name, value in budget.items()}

    def changes_to(self, other: "Policy") -> dict[str, tuple[Any, Any]]:
        """The settings that differ, each with its value here and there. Order counts only among triage rules."""
        ours, theirs = self.settings(), other.settings()
        return {
            name: (was, theirs[name])
            for name, was in ours.items()
            if was != theirs[name]
            and (name == "triage_rules" or not isinstance(was, tuple) or set(was) != set(theirs[name]))
        }

    def validate(self) -> None:
        most = {"budget_lines": MOST_BUDGET_LINES, "budget_size": MOST_BUDGET_SIZE}
        if not 0 <= self.spot_checks <= MOST_SPOT_CHECKS:
            raise Invalid(f"'spot_checks' must be from 0 to {MOST_SPOT_CHECKS:,}.")
        for name, value in self.settings().items():
            if (
                name != "spot_checks"
                and isinstance(value, int)
                and not 1 <= value <= most.get(name, MOST_DAYS)
            ):
                raise Invalid(f"'{name}' must be from 1 to {most.get(name, MOST_DAYS):,}.")
        if not all(map(SOURCE_TYPE.fullmatch, self.trusted_types)):
            raise Invalid("A source type is 1 to 32 lower-case letters or underscores, such as 'crm'.")
        if len(self.allowed_subjects) > MOST_SUBJECTS:
            raise Invalid(f"The policy can list at most {MOST_SUBJECTS} subjects.")
        for subject in self.allowed_subjects:
            limits.check_text("subject", subject, limits.NAME_CHARS, required=True)
        if unknown := sorted(set(self.languages) - {"english", *LANGUAGES}):
            raise Invalid(f"Search cannot stem '{unknown[0]}'. Choose from {', '.join(LANGUAGES)}.")
        if len(self.languages) > MOST_LANGUAGES:
            raise Invalid(
                f"Choose at most {MOST_LANGUAGES} languages: each one slows writes and loosens matches."
            )
        self._validate_subjects()
        validate_rules(self.triage_rules)

    def _validate_subjects(self) -> None:
        if len(self.subjects) > MOST_LISTED_SUBJECTS:
            raise Invalid(f"The policy can add at most {MOST_LISTED_SUBJECTS} subjects to the starter list.")
        listed_under: dict[tuple[str, ...], int] = {}
        for position, subject in enumerate(self.subjects):
            if len(subject.aliases) > MOST_ALIASES:
                raise Invalid(f"A subject can have at most {MOST_ALIASES} other names.")
            for name in (subject.name, *subject.aliases):
                limits.check_text("subject", name, limits.NAME_CHARS, required=True)
                if not (words := subject_words(name)):
                    raise Invalid(f"The subject “{name}” needs a letter or a digit.")
                if (first := listed_under.setdefault(words, position)) != position:
                    raise Invalid(f"“{name}” is already listed, under “{self.subjects[first].name}”.")
        # A fact is filed under a one-value subject's own name before the allowed subjects are checked.
        allowed = set(map(subject_key, self.allowed_subjects))
        for name in self.allowed_subjects:
            if (found := listed_under.get(subject_words(name))) is not None:
                subject = self.subjects[found]
                if not subject.many and subject_key(subject.name) not in allowed:
                    raise Invalid(
                        f"Facts on “{name}” would be filed under “{subject.name}”. Allow that subject too."
                    )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """A setting that a stored version lacks takes its default, so old versions keep opening."""
        values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        values["subjects"] = tuple(Subject(n, tuple(a), many) for n, a, many in stored.get("subjects", ()))
        values["triage_rules"] = tuple(map(TriageRule.from_json, stored.get("triage_rules", ())))
        return cls(**{**values, "budget": Budget(**stored.get("budget", {}))})
