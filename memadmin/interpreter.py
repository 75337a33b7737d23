"""Shares Python's interpreter lock fairly between a long request and the short ones beside it.

A request gives the lock up at every statement, and then waits a whole switch interval for a busy thread to hand it
back. A short interval cures that but costs throughput, so it is used only while a long request runs.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memadmin.database.lines import CONNECTIONS

USUAL_INTERVAL, SHORT_INTERVAL = sys.getswitchinterval(), 0.0001
# A request is long once its share of the time that it has run is more than this.
LONG_SECONDS = 0.015
_began: list[float] = []


@contextmanager
def sharing_the_interpreter() -> Iterator[None]:
    """Around a request. Each looks at the others as it arrives, so nothing needs to watch them."""
    now, others = time.monotonic(), _began.copy()
    is_beside_long = others and now - others[0] > LONG_SECONDS * min(len(others), CONNECTIONS)
    sys.setswitchinterval(SHORT_INTERVAL if is_beside_long else USUAL_INTERVAL)
    _began.append(now)
    try:
        yield
    finally:
        _began.remove(now)
