"""The policy's list of subjects as rows of a form: those that it lists, those that agents use, and empty ones."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.core.judge import STARTER, Subject, Subjects
from memadmin.core.judge.subjects import subject_words
from memadmin.core.policy import MOST_ALIASES, MOST_LISTED_SUBJECTS

PREFIX = "subjects"
_SEEN_SHOWN, _EMPTY_ROWS = 10, 2
_MOST_ROWS = MOST_LISTED_SUBJECTS + 2 * _SEEN_SHOWN + _EMPTY_ROWS
VALUES = {"": _("Not listed"), "many": _("Many values"), "one": _("One value")}


class SubjectForm(forms.Form):
    name = forms.CharField(label=_("Subject"), required=False, max_length=limits.NAME_CHARS)
    aliases = forms.CharField(
        label=_("Other names, with commas"), required=False, max_length=MOST_ALIASES * (limits.NAME_CHARS + 2)
    )
    values = forms.ChoiceField(label=_("A customer has"), required=False, choices=list(VALUES.items()))

    def __init__(self, *args: Any, listed: tuple[Subject, ...], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.listed = listed
        for field in self.fields.values():
            field.widget.attrs["aria-label"] = field.label

    def clean_aliases(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(str.strip, self.cleaned_data["aliases"].split(",")))))

    def clean(self) -> None:
        name, aliases = self.cleaned_data.get("name"), self.cleaned_data.get("aliases")
        if aliases and name == "":
            self.add_error("name", _("Name the subject that these are other names for."))
        elif aliases and not self.cleaned_data.get("values") and all(s.name != name for s in self.listed):
            self.add_error("values", _("Choose one value or many, or these names are not saved."))


class Row(NamedTuple):
    form: SubjectForm
    facts: int
    # What the starter list says of it.
    starter: Subject | None


class BaseSubjectFormSet(forms.BaseFormSet):
    def subjects(self) -> tuple[Subject, ...]:
        rows = (form.cleaned_data for form in self)
        return tuple(
            Subject(row["name"], row["aliases"], row["values"] == "many")
            for row in rows
            if row.get("name") and row.get("values")
        )

    def rows(self, seen: Counter[str]) -> Iterator[Row]:
        counts = {subject_words(name): count for name, count in seen.items()}
        for form in self:
            name = form["name"].value() or ""
            names = {subject_words(other) for other in (name, *(form["aliases"].value() or "").split(","))}
            yield Row(form, sum(counts.get(words, 0) for words in names), STARTER.find(name))


SubjectFormSet = forms.formset_factory(
    SubjectForm, BaseSubjectFormSet, extra=0, max_num=_MOST_ROWS, absolute_max=_MOST_ROWS, validate_max=True
)


def subject_formset(listed: tuple[Subject, ...], seen: Counter[str], data: Any = None) -> BaseSubjectFormSet:
    options: dict[str, Any] = {"prefix": PREFIX, "form_kwargs": {"listed": listed}}
    if data is not None:
        return SubjectFormSet(data, **options)  # type: ignore[return-value]
    known = Subjects.of(listed)
    unlisted = [name for name, _count in seen.most_common() if known.find(name) not in known.own]
    # The commonest, and then more of those that the starter list does not know either.
    offered = (
        unlisted[:_SEEN_SHOWN]
        + [name for name in unlisted[_SEEN_SHOWN:] if not known.find(name)][:_SEEN_SHOWN]
    )
    initial = [
        *(
            {"name": s.name, "aliases": ", ".join(s.aliases), "values": "many" if s.many else "one"}
            for s in listed
        ),
        *({"name": name} for name in offered),
        *[{"values": "many"}] * _EMPTY_ROWS,
    ]
    return SubjectFormSet(initial=initial, **options)  # type: ignore[return-value]
