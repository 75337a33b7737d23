"""Carries out a plan to erase memories."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from memadmin.core.paths import INDEX_PATH
from memadmin.models.agents import Run
from memadmin.models.history import Repeat
from memadmin.models.memories import Memory
from memadmin.models.rules import Proposal, ProposalStatus
from memadmin.privacy import inventory, mentions, quotes, shared_rules
from memadmin.privacy.keyed import line_digest, without_lines
from memadmin.privacy.memory_plan import Plan, phrases_of, plan_for
from memadmin.privacy.mentions import Mention
from memadmin.store import fingerprints, removal
from memadmin.store.change import Change
from memadmin.store.findings import forget_findings
from memadmin.store.kept_replies import forget_replies


def target_of(change: Change, plan: Plan, *, everywhere: bool) -> dict[str, Any]:
    """What the ledger keeps of a plan."""
    name, paths = change.owner.external_id, {row.path for row in plan.rows} - {""}
    prints = {fingerprints.of_text(name, row.digest) for row in plan.rows}
    return {
        "memories": [str(row.pk) for row in plan.rows],
        "chains": sorted(map(str, plan.chains)),
        "alone": [str(row.pk) for row in plan.rows if row.chain not in plan.chains],
        "index_lines": {str(pk): sorted(map(line_digest, lines)) for pk, lines in plan.index_lines.items()},
        "everywhere": everywhere,
        "mentions": mentions.seal(plan.blotted),
        "mentions_left": len(plan.left),
        "fingerprints": sorted(prints | {fingerprints.of_path(name, path) for path in paths}),
    }


def plan_again(change: Change, target: Mapping[str, Any]) -> Plan:
    """The same erasure in an earlier state of the database, where chains may not have merged yet."""
    owner, alone = change.owner, set(target["alone"])
    rows = list(Memory.objects.filter(owner=owner, pk__in=target["memories"]))
    for row in rows:
        if str(row.pk) in alone:
            row.confirmed_at = None  # Its approval was undone after the backup, so it still goes alone.
    plan = plan_for(
        owner,
        rows,
        everywhere=target["everywhere"],
        chains=map(UUID, target["chains"]),
        phrases=mentions.unseal(owner, target["mentions"], phrases_of(rows)),
    )
    # The backup may have a line of the index from before the page that it links to was written.
    for version in Memory.objects.filter(owner=owner, path=INDEX_PATH, pk__in=list(target["index_lines"])):
        known = set(target["index_lines"][str(version.pk)])
        if lines := {line for line in version.text.split("\n") if line_digest(line) in known}:
            plan.index_lines.setdefault(version.pk, set()).update(lines)
    return plan


def sweep(change: Change, plan: Plan, erasure_id: UUID) -> dict[str, int]:
    ids = [row.pk for row in plan.rows]
    counts = Counter(evidence=sum(bool(row.evidence) for row in plan.rows))
    _mark_runs(plan.rows)
    for version in Memory.objects.filter(pk__in=list(plan.index_lines)):
        lines = plan.index_lines[version.pk]
        removal.rewrite(change, version, text=without_lines(version.text, set(map(line_digest, lines))))
        counts["index_lines"] += len(lines)
    if any(mention.table.model is Proposal for mention in plan.blotted):
        quoting = [
            line for line in shared_rules.lines_from(change.owner) if quotes.spans(line.text, plan.phrases)
        ]
        shared_rules.put_before_an_admin(quoting, erasure_id)
    for mention in plan.blotted:
        counts[mention.table.category if mention.table.disposable else "mentions"] += _blot(change, mention)
    counts["findings"] += forget_findings(change, [*ids, *plan.index_lines])
    forget_replies(change.owner.external_id)
    counts["recalls"] = removal.remove_from_recalls(change, ids)
    removed = removal.remove_memories(change, ids)
    counts.update({table.category: removed[table.model] for table in inventory.ABOUT_AN_OWNER})
    return counts


def _mark_runs(rows: Collection[Memory]) -> None:
    """Their transcripts may say the same in other words, so no model is shown them from now on."""
    repeated_in = Repeat.objects.filter(memory__in=[row.pk for row in rows]).values_list("run", flat=True)
    runs = {row.run_id for row in rows} | set(repeated_in)
    Run.objects.filter(pk__in=runs - {None}).update(wrote_erased=True)


def _blot(change: Change, mention: Mention) -> bool:
    rows = mention.table.rows_of(change.owner).filter(pk=mention.row_id)
    if mention.table.disposable:
        return bool(rows.delete()[0])
    if (row := rows.first()) is None:
        return False
    cleaned = {name: quotes.blot(getattr(row, name), mention.phrases) for name in mention.fields}
    if isinstance(row, Memory):
        removal.rewrite(change, row, **cleaned)
        return True
    if isinstance(row, Proposal) and row.status == ProposalStatus.PENDING and cleaned.keys() & {"old", "new"}:
        cleaned["status"] = ProposalStatus.STALE  # It no longer says what was proposed.
    return bool(rows.update(**cleaned))
