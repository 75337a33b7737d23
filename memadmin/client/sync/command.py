"""`memadmin sync`. It talks to a server, so it opens no database and makes no data folder."""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from memadmin.client import errors
from memadmin.client.clients import Client
from memadmin.client.sync.folder import SyncError
from memadmin.client.sync.runner import Options, Result, Stuck, sync_once

HELP = "Keep a local memory folder and a server in step. The API key comes from MEMADMIN_KEY."
_RETRY_STUCK_SECONDS = 300
_PASSING = (errors.ConnectionFailed, errors.Unavailable, errors.RateLimited, errors.OwnerPaused)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # Not argparse's status 2, which Claude Code takes from a hook as an order to keep working.
        raise SyncError(f"{message}. See `memadmin sync --help`.")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dir", metavar="DIR", type=Path, help="the folder, which is made if it is missing")
    add("--owner", metavar="ID", help="whose pages these are; needed once, unless the key is bound")
    add("--url", help="the server (default: MEMADMIN_URL, or http://127.0.0.1:8000)")
    add("--trust", action="store_true", help="make local changes active at once; needs the vouch scope")
    add("--allow", metavar="FILE", action="append", default=[], help="send a file that is held as stale")
    add(
        "--audience", metavar="AGENTS", help="the only agents that may read what is sent, with commas between"
    )
    add("--internal", action="store_true", help="keep what is sent off the portal")
    add("--dry-run", action="store_true", help="say what would happen, and change nothing")
    add("--watch", action="store_true", help="keep going until interrupted")
    add("--interval", metavar="SECONDS", type=float, default=5, help="between passes of --watch (default: 5)")
    add("--json", action="store_true", help="print the report as JSON, a line for each pass")


def main(argv: Sequence[str]) -> int:
    parser = _Parser(prog="memadmin sync", description=HELP)
    add_arguments(parser)
    try:
        return run(parser.parse_args(argv))
    except SyncError as error:
        _complain(error)
        return 1


def run(args: Namespace) -> int:
    if not 0 < args.interval <= 86_400:
        raise SyncError("--interval must be above 0 and at most 86400.")
    audience = args.audience.split(",") if args.audience else None
    options = Options(args.owner, args.trust, args.dry_run, args.allow, audience, args.internal or None)
    try:
        with Client(args.url) as client:
            if args.watch:
                _watch(client, args, options)
            results = _report(sync_once(client, args.dir.expanduser(), options), args)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SyncError(f"{args.dir}: {error.strerror}.") from error
    except (errors.MemadminError, ValueError) as error:
        raise SyncError(str(error)) from error
    if failed := sum(result.outcome == "failed" for result in results):
        raise SyncError(f"{failed} of the files could not be synced.")
    return 0


def _watch(client: Client, args: Namespace, options: Options) -> NoReturn:
    standing: list[Result] = []
    stuck: Stuck = {}
    trouble, retried_at = "", time.monotonic()
    while True:
        if time.monotonic() - retried_at > _RETRY_STUCK_SECONDS:
            stuck, retried_at = {}, time.monotonic()
        try:
            results = _report(sync_once(client, args.dir.expanduser(), options, stuck), args, standing)
            trouble = ""
            standing = [r for r in results if options.dry_run or r.outcome in ("held", "skipped", "failed")]
        except _PASSING as error:
            if trouble != str(error):
                _complain(error)
            trouble = str(error)
        time.sleep(args.interval)


def _report(found: Iterable[Result], args: Namespace, told: Collection[Result] = ()) -> list[Result]:
    """Print whatever a pass finds that has not been told already."""
    results = []
    for result in found:
        results.append(result)
        if not args.json and result not in told:
            notices = (f"    {line}" for notice in result.notices for line in notice.split("\n"))
            print(*map(_printable, [f"{result.file}: {result.outcome}", *notices]), sep="\n", flush=True)
    news = [asdict(result) for result in results if result not in told]
    if args.json and (news or not args.watch):
        print(json.dumps({"dry_run": args.dry_run, "files": news}), flush=True)
    elif news and args.dry_run:
        print("This was a dry run: nothing was changed.", flush=True)
    return results


def _printable(text: str) -> str:
    """Names and notices are others' text, which must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _complain(error: Exception) -> None:
    print(f"memadmin: {_printable(str(error))}", file=sys.stderr, flush=True)
