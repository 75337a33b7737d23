"""Shares a long import between processes. Owners do not affect each other, so each takes whole ones."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from django.db import connection

from memadmin.core import limits
from memadmin.core.errors import Unavailable
from memadmin.models import Owner
from memadmin.recall.embeddings import embedder
from memadmin.transfer.loader import Loader
from memadmin.transfer.records import Options, Report
from memadmin.transfer.spool import RecordSpool, batches_of

# Each waits for the database about a third of its time, and takes some 20 MB.
_PROCESSES = min((os.cpu_count() or 1) + 1, 6)
_WORTH_SHARING = 2_000
_SHARE_ROWS = 200
# A share travels whole, so an owner with more than this stays with the first process.
_SHARE_BYTES = 2 * limits.MIB
Share = list[tuple[str, list[bytes]]]

_loader: Loader


def can_share(spool: RecordSpool, options: Options) -> bool:
    return (
        spool.count >= _WORTH_SHARING
        and len(spool.rows_by_owner()) > 1
        # SQLite has one writer at a time, and only on Linux is it safe to fork.
        and connection.vendor == "postgresql"
        and sys.platform == "linux"
        and not connection.in_atomic_block
        # A sync reads the spool as it goes. A model uses the cores itself, and would be loaded in each.
        and not (options.sync or embedder())
    )


@contextmanager
def started(loader: Loader) -> Iterator[ProcessPoolExecutor]:
    """Enter it before any thread starts."""
    connection.close()
    gc.freeze()  # Or collecting would make each process copy the pages that they share.
    pool = ProcessPoolExecutor(_PROCESSES, multiprocessing.get_context("fork"), _begin, (loader,))
    try:
        pool.submit(int).result()  # The first call forks them all.
        yield pool
    except BrokenProcessPool:
        raise Unavailable("One of the import's processes was killed. Run it again to add the rest.") from None
    finally:
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()


def load_all(
    pool: ProcessPoolExecutor,
    loader: Loader,
    spool: RecordSpool,
    report: Report,
    advance: Callable[..., None],
) -> None:
    """The reports are added in the file's order, so the whole is as one process would have made it."""
    pending: deque[tuple[Future[Report], int]] = deque()
    share: Share = []
    rows = size = 0

    def hand_over(*, may_wait: int) -> None:
        nonlocal share, rows, size
        if share:
            pending.append((pool.submit(_load, share), rows))
        share, rows, size = [], 0, 0
        while len(pending) > may_wait:
            future, count = pending.popleft()
            report.add(future.result())
            advance(count)

    sizes = spool.bytes_by_owner()
    # The rows of a person's several ids do affect each other.
    merged = Owner.with_merged.filter(merged_into__isnull=False).values_list("external_id", flat=True)
    alone = {owner for owner in merged.iterator() if owner in sizes}
    for owner, packed in spool.packed_by_owner():
        if sizes[owner] > _SHARE_BYTES or owner in alone:
            hand_over(may_wait=0)
            loader.load_owner(owner, batches_of(packed), advance)
            continue
        share.append((owner, list(packed)))
        rows, size = rows + len(share[-1][1]), size + sizes[owner]
        if rows >= _SHARE_ROWS or size >= _SHARE_BYTES:
            hand_over(may_wait=2 * _PROCESSES)
    hand_over(may_wait=0)


def _begin(loader: Loader) -> None:
    global _loader
    _loader = loader
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _load(share: Share) -> Report:
    report = _loader.new_report()
    for owner, packed in share:
        _loader.load_owner(owner, batches_of(packed), lambda steps: None)
    return report
