"""Which version brought each line of a playbook, and so who approved it."""

from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from memadmin.core.alignment import align
from memadmin.core.diffs import split_lines
from memadmin.models.rules import Playbook, PlaybookVersion, Proposal


class Line(NamedTuple):
    number: int
    text: str
    version: PlaybookVersion
    # The first of a stretch of lines from one version.
    opens_stretch: bool


def versions_of(playbook: Playbook) -> QuerySet[PlaybookVersion]:
    """Without their text, and with the `proposal_id` and `reason` of the proposal behind each, if any."""
    behind = Proposal.objects.filter(playbook=playbook, resulting_number=OuterRef("number"))
    return (
        playbook.versions.select_related("approved_by")
        .defer("text")
        .annotate(proposal_id=Subquery(behind.values("pk")), reason=Subquery(behind.values("reason")))
    )


def attributed_lines(version: PlaybookVersion) -> list[Line]:
    """Computed on reading, so that it stays true when erasure takes a line out of every version."""
    lines = later = split_lines(version.text)
    brought_by = [version] * len(lines)
    # For each line that is still being traced: its place in `later`, and its place in `lines`.
    traced = {n: n for n in range(len(lines))}
    earlier_versions = PlaybookVersion.objects.filter(
        playbook_id=version.playbook_id, number__lt=version.number
    ).select_related("approved_by")
    for earlier in earlier_versions.order_by("-number").iterator(chunk_size=50):
        text = split_lines(earlier.text)
        pairs = (pair for b in align(text, later) if b.same for pair in zip(b.old, b.new, strict=True))
        traced = {was: traced[now] for was, now in pairs if now in traced}
        if not traced:
            break
        for place in traced.values():
            brought_by[place] = earlier
        later = text
    return [
        Line(n + 1, text, brought_by[n], n == 0 or brought_by[n] is not brought_by[n - 1])
        for n, text in enumerate(lines)
    ]
