"""The form that says who may read a memory."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from memadmin.core.actors import Actor
from memadmin.core.audiences import Audience
from memadmin.core.errors import Invalid
from memadmin.models import Agent
from memadmin.review.memories.history import view_memory
from memadmin.review.memories.readers import plan_readers, set_readers
from memadmin.store.plan import PlanChanged
from memadmin.web.components import badge, visible
from memadmin.web.responses import success_response
from memadmin.web.staff.decorators import reviewer_view
from memadmin.web.wording import staff_message


class AudienceField(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, **options: Any) -> None:
        labels: dict[str, Any] = {
            "label": _("Only for these agents"),
            "help_text": _("Tick none, and every agent may read it."),
        }
        super().__init__(choices=self.choices_with, required=False, **labels | options)

    def to_python(self, value: Any) -> list[str]:
        return [name for name in super().to_python(value) or () if name]

    @staticmethod
    def choices_with(current: Audience = None) -> list[tuple[str, str]]:
        """An audience may name an agent that has no key yet, or misspell one."""
        labels = {name: visible(name) for name in Agent.objects.values_list("name", flat=True)}
        for name in set(current or ()) - labels.keys():
            labels[name] = format_html("{} {}", visible(name), badge(gettext("No such agent"), "warn"))
        return [(name, labels[name]) for name in sorted(labels, key=str.casefold)]


def internal_field() -> forms.BooleanField:
    return forms.BooleanField(
        label=_("Internal: keep it off the customer’s portal"),
        required=False,
        help_text=_(
            "The portal says that such notes exist. The customer can still ask for them, and erase them."
        ),
    )


class ReadersForm(forms.Form):
    audience = AudienceField()
    internal = internal_field()


@reviewer_view
@require_http_methods(["GET", "HEAD", "POST"])
def change(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = view_memory(actor, memory_id)
    initial = {"audience": memory.audience, "internal": memory.internal}
    form = ReadersForm(request.POST if request.method == "POST" else None, initial=initial)
    form.fields["audience"].choices = AudienceField.choices_with(memory.audience)  # type: ignore[attr-defined]
    status = 422 if form.is_bound else 200
    if form.is_valid():
        try:
            done = set_readers(actor, memory_id, seen=request.POST.get("seen", ""), **form.cleaned_data)
        except PlanChanged:
            status = 409
            form.add_error(
                None,
                gettext(
                    "Nothing is saved yet. It has a new version or other readers now: check, and save again."
                ),
            )
        except Invalid as problem:
            form.add_error(None, staff_message(problem))
        else:
            message = gettext("Saved who may read it.") if done.operation else gettext("Nothing was changed.")
            return success_response(
                request, message, to=reverse("memory", args=[memory_id]), undo=done.operation
            )
    plan = plan_readers(memory)
    context = {"memory": memory, "form": form, "plan": plan, "others": len(plan.steps) - 1}
    return render(request, "staff/memories/readers.html", context, status=status)
