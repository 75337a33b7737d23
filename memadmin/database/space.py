"""Whether there is room to store anything. Each check writes a little that is gone again at once, and takes no lock."""

import errno
from pathlib import Path
from tempfile import TemporaryFile

from django.db import OperationalError, connection, transaction

_PROBE_BYTES = 256 * 1024
# What PostgreSQL needs for a number in a temporary file.
_ROW_BYTES = 14
_OVER_TEMP_FILE_LIMIT = "53400"


def require_room_in_database() -> None:
    """Raises what a write would if the disk is full."""
    if connection.vendor == "sqlite":
        require_room_in(Path(connection.settings_dict["NAME"]).parent)
        return
    # PostgreSQL cannot be asked for its free space. A result that outgrows `work_mem` goes to its disk.
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL work_mem = '64kB'")
            cursor.execute("SELECT count(*) FROM generate_series(1, %s)", [_PROBE_BYTES // _ROW_BYTES])
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", None) != _OVER_TEMP_FILE_LIMIT:
            raise


def require_room_in(folder: Path) -> None:
    """Writing, unlike asking for the free space, also meets a quota."""
    try:
        with TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
