"""Which sources have been revoked, and so which rows count as never written."""

from functools import cached_property
from uuid import UUID

from memadmin.core.enums import Status
from memadmin.models import Memory, Proposal, Refusal, Repeat, Revocation, Transition
from memadmin.store import fingerprints

SourcedRow = Memory | Repeat | Refusal | Proposal


def source_digest(by: str, name: str | UUID) -> str:
    """`name` is a sender's address, a domain, a reference, or the id of a run or of a triage rule."""
    return fingerprints.keyed("revocation", by, str(name))


class Revocations:
    """Read once, when first needed. Ids sort by age, so a revocation covers the rows with lower ids."""

    def __init__(self) -> None:
        self._digests: dict[tuple[str, str | UUID], str] = {}

    @cached_property
    def _latest(self) -> dict[str, UUID]:
        return dict(Revocation.objects.order_by("pk").values_list("digest", "pk"))

    def after(self, by: str, name: str | UUID | None, row_id: UUID) -> bool:
        """Whether this source was revoked after a row was written."""
        if not name or not self._latest:
            return False
        if (by, name) not in self._digests:
            self._digests[by, name] = source_digest(by, name)
        return self._latest.get(self._digests[by, name], row_id) > row_id

    def cover(self, row: SourcedRow) -> bool:
        # A memory in any other status has been restored since, or a person has said no to it.
        if isinstance(row, Memory) and row.status not in (Status.RETRACTED, Status.EXPIRED):
            return False
        by_rule = isinstance(row, Memory) and self.after("triage", row.accepted_by, row.pk)
        return by_rule or self.cover_source_of(row)

    def cover_source_of(self, row: SourcedRow) -> bool:
        names = (row.source_address, row.source_domain, row.source_ref, row.run_id)
        return any(
            self.after(by, name, row.pk)
            for by, name in zip(("sender", "domain", "ref", "run"), names, strict=True)
        )


def cancel_if_undone(operation: UUID) -> None:
    """A revocation ends once it has been undone for every owner."""
    if not Transition.objects.filter(operation=operation, cancelled=False).exists():
        Revocation.objects.filter(pk=operation).delete()
