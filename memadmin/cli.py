"""The entry point of `memadmin` and `manage.py`."""

import difflib
import os
import sys
from importlib import metadata

import django
from django.core.management import CommandError, execute_from_command_line, get_commands, load_command_class

from memadmin import environment
from memadmin.management.errors import error_message

# The demo takes nothing else from the environment, so it cannot reach real data or tell real people.
_KEPT_IN_DEMO = ("MEMADMIN_LOG_", "MEMADMIN_RATE_LIMIT", "MEMADMIN_EMBEDDING_")
_DJANGO_COMMANDS_ON_DATA = {"shell", "dbshell", "dumpdata", "changepassword", "clearsessions"}


def main() -> None:
    # Set, not defaulted: a value left over from another Django project must not be taken for ours.
    os.environ["DJANGO_SETTINGS_MODULE"] = "memadmin.settings"
    try:
        _run(sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has left. Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except Exception as error:
        if "--traceback" in sys.argv:
            raise
        print(f"memadmin: {error_message(error)}", file=sys.stderr)
        sys.exit(getattr(error, "returncode", 1))


def _run(argv: list[str]) -> None:
    name = argv[1] if len(argv) > 1 else "help"
    if name in ("--version", "version"):
        print(_version())
        return
    if name == "sync":
        # A client of the HTTP API: it needs no data folder.
        from memadmin.client.sync.command import main as sync

        sys.exit(sync(argv[2:]))
    if name == "demo":
        _enter_demo_environment()
    django.setup()
    if name in ("help", "--help", "-h") and len(argv) <= 2:
        print(_overview())
        return
    if name == "createsuperuser":
        raise CommandError("Use `memadmin user add EMAIL --role admin`, then `memadmin user link EMAIL`.")
    if name != "help" and name not in get_commands():
        guess = "".join(f" Did you mean '{near}'?" for near in difflib.get_close_matches(name, _ours(), 1))
        raise CommandError(f"There is no command {name!r}.{guess} See `memadmin --help`.", returncode=2)
    if name in _DJANGO_COMMANDS_ON_DATA:
        from memadmin.management.database import prepare_database

        prepare_database()
    execute_from_command_line(argv)


def _enter_demo_environment() -> None:
    folder = environment.data_dir() / "demo"
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in list(os.environ):
        if name == "DATABASE_URL" or (name.startswith("MEMADMIN_") and not name.startswith(_KEPT_IN_DEMO)):
            del os.environ[name]
    os.environ["MEMADMIN_DATA_DIR"] = str(folder)


def _version() -> str:
    try:
        return f"memadmin {metadata.version('memadmin')}"
    except metadata.PackageNotFoundError:
        return "memadmin (a checkout)"


def _ours() -> list[str]:
    return sorted(name for name, app in get_commands().items() if app == "memadmin")


def _overview() -> str:
    summaries = {name: load_command_class("memadmin", name).help.partition(". ")[0] for name in _ours()}
    lines = [f"  {name:<15}{summary.rstrip('.')}" for name, summary in summaries.items()]
    return "\n".join(["Usage: memadmin COMMAND [--help]", "", *lines, "", "Django's own commands work too."])
