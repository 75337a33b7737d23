"""Turns the classifier's chances into verdicts. Folding and replacing must also pass their guards."""

from collections.abc import Sequence

from memadmin.core.judge import classifier, meaning
from memadmin.core.judge.changes import evident, may_nest, may_replace, plain_change
from memadmin.core.judge.classifier import Chances, Thresholds
from memadmin.core.judge.facts import Fact
from memadmin.core.judge.features import cues
from memadmin.core.judge.meaning import Embed
from memadmin.core.judge.pairs import Pair
from memadmin.core.judge.repeats import adds_little, identical, is_beyond_doubt
from memadmin.core.judge.subjects import STARTER, Subjects
from memadmin.core.judge.verdicts import Level, Reason, Relation, Verdict

MOST_MARKS = 3
# A mark beside the best one needs nearly as much support.
_MARGIN = 0.15
_EVIDENT = 0.9
_VAGUE = 0.8
_MOST_LOOKS = 2
# What a fold needs of the closer look, where the words speak against it.
_DESPITE_DOUBT = 0.75


def compare(old: Fact, new: Fact, subjects: Subjects = STARTER, embed: Embed | None = None) -> Verdict:
    """With `embed`, the model that made the facts' vectors, freer paraphrases are found."""
    return _verdicts(new, [old], subjects, embed)[0]


def _verdicts(new: Fact, olds: Sequence[Fact], subjects: Subjects, embed: Embed | None) -> list[Verdict]:
    verdicts, close = [], []
    for n, old in enumerate(olds):
        similarity = classifier.similarity(old, new)
        level = Level.WORDS if similarity is None else Level.EMBEDDINGS
        pair = Pair(old, new, subjects)
        if not pair.related(similarity):
            verdicts.append(Verdict(Relation.COMPATIBLE, 0.0, Reason.NO_CONFLICT, level))
            continue
        chances = classifier.chances(classifier.inputs(pair, similarity), cues(pair), level)
        verdicts.append(decide(pair, chances, classifier.thresholds(level), level))
        if embed and similarity is not None and meaning.is_worth_a_look(pair, chances):
            close.append((n, pair, similarity, chances))
    if embed and close and not any(verdict.reason is Reason.SAME_WORDS for verdict in verdicts):
        level, close = Level.EMBEDDINGS, sorted(close, key=lambda entry: -entry[3].repeat)[:_MOST_LOOKS]
        vectors = meaning.vectors_for([new, *(olds[n] for n, *_ in close)], [c[1] for c in close], embed)
        for n, pair, similarity, first in close:
            closer = meaning.chance_of_repeat(
                meaning.look(olds[n], new, pair, similarity, vectors), meaning.weights()
            )
            verdicts[n] = decide(pair, first, classifier.thresholds(level), level, closer)
    return verdicts


def decide(
    pair: Pair, chances: Chances, at_least: Thresholds, level: Level, closer: float | None = None
) -> Verdict:
    """`closer` is the chance of a repeat after a closer look, if there was one."""
    if identical(pair):
        return Verdict(Relation.REPEATS, 1.0, Reason.SAME_WORDS, level)
    if closer is not None and closer >= _needed_closely(pair, at_least):
        return Verdict(Relation.REPEATS, closer, Reason.SAME_MEANING, level)
    if closer is None and chances.repeat >= at_least.fold and is_beyond_doubt(pair) and adds_little(pair):
        return Verdict(Relation.REPEATS, chances.repeat, Reason.SAME_MEANING, level)
    if pair.single:
        return Verdict(Relation.REPLACES, 1.0, Reason.ONE_VALUE, level)
    # What looks like a repeat and is not folded may be a change, most of all if a value differs.
    differs = pair.like_values or pair.denial or pair.new_outcome or pair.tells_a_change
    score = min(chances.change / (1 - chances.repeat * (0.95 if differs else 0.6)), 0.999)
    if pair.other_code or pair.other_holder:
        return Verdict(Relation.COMPATIBLE, score, Reason.OTHER_THING, level)
    # One sentence under two subjects, which may or may not be about one thing.
    if pair.old.key == pair.new.key and not (pair.other_thing or pair.new.bare):
        return Verdict(Relation.UNSURE, 0.5, Reason.MAYBE_SAME, level)
    # The classifier learns mostly from hard pairs, and can be timid about an easy one.
    is_evident = evident(pair)
    score = max(score, _EVIDENT) if is_evident else score
    # An owner can have hundreds of long facts on one theme, and a word like "now" in them says little.
    is_vague = pair.long and not (pair.same_question or pair.same_subject or pair.other_number or pair.denial)
    if score < (_VAGUE if is_vague else at_least.mark):
        return Verdict(Relation.COMPATIBLE, score, _why_compatible(pair), level)
    reason = Reason.MAYBE_SAME if chances.repeat > chances.change and not is_evident else _why_changed(pair)
    likely = is_evident or (score >= at_least.replace and reason is not Reason.MAYBE_SAME and not is_vague)
    sure = likely and may_replace(pair) and not (may_nest(pair) and "address" in pair.topics[0])
    return Verdict(Relation.REPLACES if sure else Relation.UNSURE, score, reason, level)


def _needed_closely(pair: Pair, at_least: Thresholds) -> float:
    return max(at_least.fold_closely, 0 if is_beyond_doubt(pair) else _DESPITE_DOUBT)


def _why_compatible(pair: Pair) -> Reason:
    if pair.other_thing:
        return Reason.OTHER_THING
    return Reason.ADDS_DETAIL if pair.only_adds else Reason.NO_CONFLICT


def _why_changed(pair: Pair) -> Reason:
    if pair.denies:
        return Reason.DENIAL
    if pair.says_changed and (pair.shared or pair.same_question):
        return Reason.SAYS_CHANGED
    if pair.one_value and pair.like_values:
        return Reason.ONE_VALUE
    if pair.other_option or (pair.same_question and pair.like_values):
        return Reason.SAME_QUESTION
    if pair.other_number and (pair.shared or pair.same_subject):
        return Reason.OTHER_NUMBER
    return Reason.SAME_QUESTION if plain_change(pair) else Reason.SAME_TOPIC


def judge(
    new: Fact, candidates: Sequence[Fact], subjects: Subjects = STARTER, embed: Embed | None = None
) -> dict[int, Verdict]:
    """The verdicts that call for something, by the candidate's index, the best supported first."""
    return select(_verdicts(new, candidates, subjects, embed))


def select(verdicts: Sequence[Verdict]) -> dict[int, Verdict]:
    """A new fact meets many old ones, and false marks would multiply, so only the best few stand."""
    ranked = sorted(enumerate(verdicts), key=lambda item: -item[1].score)
    repeats = [(n, v) for n, v in ranked if v.relation is Relation.REPEATS]
    rivals = [(n, v) for n, v in ranked if v.relation in (Relation.REPLACES, Relation.UNSURE)]
    sure = [(n, v) for n, v in rivals if v.relation is Relation.REPLACES]
    if repeats:
        # What is said again questions only what plainly came between: Porto, Lisbon, and Porto again.
        between = [(n, v) for n, v in rivals if v.score >= _EVIDENT and v.reason is not Reason.MAYBE_SAME]
        return dict(
            [repeats[0], *((n, v._replace(relation=Relation.UNSURE)) for n, v in between[:MOST_MARKS])]
        )
    # A policy's one value is no guess.
    if certain := [(n, v) for n, v in sure if v.score == 1 and v.reason is Reason.ONE_VALUE]:
        return dict(certain)
    best = [(n, v) for n, v in rivals if v.score >= rivals[0][1].score - _MARGIN or (n, v) in sure][
        :MOST_MARKS
    ]
    if len(sure) > 1:
        doubted = {"relation": Relation.UNSURE, "reason": Reason.SEVERAL_MATCH}
        return {n: v._replace(**doubted) if (n, v) in sure else v for n, v in best}  # type: ignore[arg-type]
    return dict(best)
