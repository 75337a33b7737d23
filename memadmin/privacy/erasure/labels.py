"""Clears the names that staff gave to blocks and imports, where they could identify someone who is erased."""

from collections.abc import Collection

from django.db.models import Q

from memadmin.models import BlockLabel, Import, Memory, Owner, Proposal, Refusal, Repeat
from memadmin.store import fingerprints

_COLUMNS = {"sender": "source_address", "domain": "source_domain", "ref": "source_ref"}
_SOURCED = (Memory, Refusal, Repeat, Proposal)
# A shorter id or name turns up by chance.
_SHORTEST = 3


def clear_labels_of_owner(owner: Owner) -> None:
    """Call before the owner's rows are deleted. A block goes on holding without its label."""
    imports = Q(owner_prints__contains=fingerprints.short_of_owner(owner.external_id))
    names = {
        name.casefold() for name in (owner.external_id, owner.email, owner.name) if len(name) >= _SHORTEST
    }
    for name in names:
        imports |= Q(file_name__icontains=name)
    Import.objects.filter(imports).update(file_name="", owner_prints="")
    labels = list(BlockLabel.objects.exclude(name=""))
    own = [label.pk for label in labels if any(name in label.name.casefold() for name in names)]
    BlockLabel.objects.filter(pk__in=own).update(name="")
    _clear_blocks_named_only_by({model: Q(owner=owner) for model in _SOURCED}, labels)


def clear_labels_of_memories(rows: Collection[Memory]) -> None:
    """Call before the rows are deleted."""
    ids = [row.pk for row in rows]
    Import.objects.filter(ref__in={row.source_ref for row in rows}).update(file_name="", owner_prints="")
    going: dict[type, Q] = {Memory: Q(pk__in=ids), Repeat: Q(memory__in=ids)}
    _clear_blocks_named_only_by(going, list(BlockLabel.objects.exclude(name="")))


def _clear_blocks_named_only_by(going: dict[type, Q], labels: list[BlockLabel]) -> None:
    """A source that also wrote about others keeps its label, as their rows name it anyway."""
    if not labels:
        return
    held = {
        pair
        for model in _SOURCED
        if model in going
        for values in model.objects.filter(going[model]).values_list(*_COLUMNS.values()).distinct()
        for pair in zip(_COLUMNS, values, strict=True)
    }
    for label in (label for label in labels if (label.kind, label.name) in held):
        named = Q(**{_COLUMNS[label.kind]: label.name}) & ~Q(**{_COLUMNS[label.kind]: ""})
        if not any(model.objects.filter(named).exclude(going.get(model, Q())).exists() for model in _SOURCED):
            BlockLabel.objects.filter(pk=label.pk).update(name="")
