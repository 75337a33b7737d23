"""Keeps costly work on text (redacting, screening, terms, vectors) out from under an owner's lock.

The work is pure, so its results are kept by their arguments while an operation runs. An operation that knows its text
does the work before it locks. One that learns its text under the lock, as an edit does, is rolled back at the first
result that it lacks, and runs again once that is made. Either way it finds only results for the very text and policy
that it sees under the lock.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from memadmin.core import limits, redaction
from memadmin.core.errors import Problem
from memadmin.models import sql
from memadmin.recall.cache.owners import sweep_later

P = ParamSpec("P")
T = TypeVar("T")
# Then the work is done under the lock, so that an edit of a page which keeps changing still ends.
_MOST_RESTARTS = 6
# For one kind of work. Where many edit one short page, each restart would only lengthen the line for the lock.
_MOST_RESTARTS_IF_SHORT = 2


class _Unprepared(BaseException):
    """Not an `Exception`, so that nothing on its way takes it for a failure."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.work = [work]


@dataclass(slots=True)
class _Attempt:
    # How many transactions were open when the operation began.
    at_start: int
    restarts_left: int = _MOST_RESTARTS
    lacked: list[object] = field(default_factory=list)


_results: ContextVar[dict[Hashable, Any] | None] = ContextVar("results", default=None)
_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)
_may_restart: ContextVar[bool] = ContextVar("may_restart", default=False)


@contextmanager
def _set(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def keeping() -> Iterator[None]:
    """Results are kept until the outermost such block ends."""
    kept = _results.get()
    try:
        with _set(_results, {} if kept is None else kept):
            yield
    finally:
        if kept is None:
            sweep_later()


def outside_lock(operation: Callable[P, T]) -> Callable[P, T]:
    """For an operation that can be run again: until its one transaction commits, it changes nothing else."""

    @wraps(operation)
    def restarting(*args: P.args, **kwargs: P.kwargs) -> T:
        with _set(_may_restart, True):
            return around_transaction(partial(operation, *args, **kwargs))

    return restarting


def around_transaction(run: Callable[[], T]) -> T:
    """For a transaction that may enclose an `outside_lock` operation, and must then start again with it."""
    if _attempt.get():
        return run()
    attempt = _Attempt(_open_transactions())
    with keeping(), _set(_attempt, attempt):
        while True:
            try:
                return run()
            except _Unprepared as unprepared:
                attempt.restarts_left -= 1
                for work in unprepared.work:
                    with suppress(Problem):  # The next attempt raises it in its place.
                        work()


def _open_transactions() -> int:
    return len(sql.database().atomic_blocks)


def carry_on() -> None:
    """The operation has come so far that starting again would hold the lock for longer than the work does."""
    if attempt := _attempt.get():
        attempt.restarts_left = 0


def after_transaction() -> None:
    """What has been committed must not be done again."""
    if (attempt := _attempt.get()) and _open_transactions() == attempt.at_start:
        carry_on()


@contextmanager
def along_with(work: Callable[[], object]) -> Iterator[None]:
    """If the block lacks a result, `work` is done too before the next attempt: one restart instead of many."""
    try:
        yield
    except _Unprepared as unprepared:
        unprepared.work.insert(0, work)
        raise


def together(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For pure work that asks for many results. If one is lacking, all are made before the next attempt."""
    with along_with(partial(work, *args, **kwargs)):
        return work(*args, **kwargs)


def call(function: Callable[..., T], *args: Hashable) -> T:
    kept, key = _results.get(), (function, args)
    if kept is None:
        return function(*args)
    if key not in kept:
        if _must_restart(function, args):
            raise _Unprepared(partial(call, function, *args))
        kept[key] = function(*args)
    return kept[key]


def each(function: Callable[[list[str]], list[T]], texts: Sequence[str]) -> list[T]:
    """For a function that gives a result for each text, and is faster with many at once."""
    kept = _results.get()
    kept = {} if kept is None else kept
    if missing := [text for text in dict.fromkeys(texts) if (function, text) not in kept]:
        if _must_restart(function, missing):
            raise _Unprepared(partial(each, function, missing))
        kept.update(zip(((function, text) for text in missing), function(missing), strict=True))
    return [kept[function, text] for text in texts]


def redact(text: str, kinds: Collection[str], label: str = "") -> redaction.Redacted:
    return call(redaction.redact, text, tuple(kinds), label)


def _must_restart(function: Callable[..., object], args: Sequence[object]) -> bool:
    attempt = _attempt.get()
    if attempt is None or not (attempt.restarts_left and _may_restart.get()):
        return False
    if _open_transactions() <= attempt.at_start:
        return False
    attempt.lacked.append(function)
    is_short = sum(len(arg) for arg in args if isinstance(arg, str)) <= limits.FACT_CHARS
    if is_short and attempt.lacked.count(function) > _MOST_RESTARTS_IF_SHORT:
        carry_on()
    return attempt.restarts_left > 0
