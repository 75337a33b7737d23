"""Says whether a new fact repeats, replaces, may outdate or joins an older one. docs/performance.md has the method."""

from memadmin.core.judge.candidates import candidate_terms, related_pairs
from memadmin.core.judge.classifier import fits_model
from memadmin.core.judge.decisions import compare, judge
from memadmin.core.judge.facts import Fact, clear_caches
from memadmin.core.judge.subjects import STARTER, Subject, Subjects
from memadmin.core.judge.verdicts import Level, Reason, Relation, Verdict

__all__ = [
    "STARTER",
    "Fact",
    "Level",
    "Reason",
    "Relation",
    "Subject",
    "Subjects",
    "Verdict",
    "candidate_terms",
    "clear_caches",
    "compare",
    "fits_model",
    "judge",
    "related_pairs",
]
