"""The results of an evaluation, as JSON and as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from memadmin.core.stats.rates import Verdict, compare
from memadmin.evaluation.answerers import Answerer
from memadmin.evaluation.runner import Attempt, Result

Report = dict[str, Any]
_SIDES = {"with_memory": "With memory", "without_memory": "Without memory"}
_LISTED, _EXCERPT_CHARS = 20, 200


def build_report(results: Sequence[Result], answerer: Answerer | None) -> Report:
    """Both scores are over the tasks that got both answers."""
    rows = [_row(result) for result in results]
    scored = [row for row in rows if not row["error"]]
    aided, alone = ([(row[side]["passed"], 1) for row in scored] for side in _SIDES)
    comparison = compare(alone, aided)
    return {
        "mode": answerer.kind if answerer else "facts",
        "answered_by": answerer.name if answerer else None,
        "tasks": len(rows),
        "scored": len(scored),
        **{side: _totals(rows, side) for side in _SIDES},
        "difference": {
            "value": round(comparison.difference, 4),
            "low": round(comparison.low, 4),
            "high": round(comparison.high, 4),
            "verdict": comparison.verdict,
        },
        "worse": [row["id"] for row in rows if row["effect"] == "worse"],
        "better": [row["id"] for row in rows if row["effect"] == "better"],
        "results": rows,
    }


def _row(result: Result) -> Report:
    task, aided, alone = result.task, result.with_memory, result.without_memory
    return {
        "id": task.name,
        "owner": task.owner,
        "agent": task.agent or None,
        "question": task.question,
        "with_memory": aided and _attempt(aided),
        "without_memory": alone and _attempt(alone),
        "effect": _effect(aided, alone) if aided and alone else None,
        "note": result.note or None,
        "error": result.error or None,
    }


def _effect(aided: Attempt, alone: Attempt) -> str:
    """An answer that fails either way is still worse if memory adds something forbidden, such as an old address."""
    if (alone.passed and not aided.passed) or (aided.forbidden and not alone.forbidden):
        return "worse"
    return "better" if aided.passed and not alone.passed else "same"


def _attempt(attempt: Attempt) -> Report:
    return {
        "passed": attempt.passed,
        "answer": attempt.answer.text,
        "missing": attempt.missing,
        "forbidden": attempt.forbidden,
        "input_tokens": attempt.answer.input_tokens,
        "output_tokens": attempt.answer.output_tokens,
        "tokens_estimated": attempt.answer.is_estimated,
    }


def _totals(rows: list[Report], side: str) -> Report:
    attempts = [row[side] for row in rows if not row["error"]]
    passed = sum(attempt["passed"] for attempt in attempts)
    return {
        "passed": passed,
        "score": round(passed / len(attempts), 4) if attempts else None,
        "input_tokens": sum(attempt["input_tokens"] for attempt in attempts),
        "output_tokens": sum(attempt["output_tokens"] for attempt in attempts),
        "tokens_estimated": any(attempt["tokens_estimated"] for attempt in attempts),
    }


def report_text(report: Report) -> str:
    rows = report["results"]
    worse = [row for row in rows if row["effect"] == "worse"]
    failed = [row for row in rows if row["effect"] == "same" and not row["with_memory"]["passed"]]
    lines = [
        *_summary(report),
        *_listing("Worse with memory", worse),
        *_listing("Failed either way", failed),
        *_listing("Not scored", [row for row in rows if row["error"]]),
    ]
    # Answers and questions are anybody's text, and must not steer the terminal.
    return "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)


def _summary(report: Report) -> Iterator[str]:
    if report["mode"] == "facts":
        yield "No model was asked: this checks that the needed facts are given, and the forbidden ones are not."
    else:
        yield f"Answered by the {report['mode']} {report['answered_by']}."
    if not report["scored"]:
        return
    for side, title in _SIDES.items():
        totals = report[side]
        score = f"{totals['passed']:,} of {report['scored']:,} passed ({totals['score']:.0%})."
        tokens = f"{totals['input_tokens']:,} in, {totals['output_tokens']:,} out"
        yield f"{title + ':':<16}{score} Tokens{', estimated' * totals['tokens_estimated']}: {tokens}."
    value, low, high = (round(100 * report["difference"][name]) for name in ("value", "low", "high"))
    few = " Too few tasks to say more than these show." * (
        report["difference"]["verdict"] is Verdict.TOO_LITTLE
    )
    yield f"Difference: {value:+} points (95% interval: {low:+} to {high:+}).{few}"
    yield f"Tasks that memory made better: {len(report['better']):,}. Worse: {len(report['worse']):,}."


def _listing(title: str, rows: list[Report]) -> Iterator[str]:
    if rows:
        yield from ("", f"{title}:")
    for row in rows[:_LISTED]:
        yield f"  {row['id']}, {row['owner']}: {_excerpt(row['question'])}"
        yield f"    {row['error'] or _faults(row)}"
        if not row["error"] and row["with_memory"]["answer"]:
            yield f"    Answer: {_excerpt(row['with_memory']['answer'])}"
    if len(rows) > _LISTED:
        yield f"  And {len(rows) - _LISTED:,} more, which --json lists."


def _faults(row: Report) -> str:
    found = {name: ", ".join(map(repr, row["with_memory"][name])) for name in ("missing", "forbidden")}
    sentences = [f"{name.capitalize()}: {phrases}." for name, phrases in found.items() if phrases]
    return " ".join(filter(None, [*sentences, row["note"]]))


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT_CHARS else f"{line[:_EXCERPT_CHARS]}…"
