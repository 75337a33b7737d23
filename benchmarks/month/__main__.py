"""Simulates one month on the environment's empty database, and prints its figures as JSON."""

import json
import sys

import django
from django.db import connection


def main(preset: str, *numbers: str) -> None:
    django.setup()
    from benchmarks.month.simulation import Month
    from memadmin.management.database import prepare_database

    prepare_database()
    with connection.cursor() as cursor:
        # Nothing here is timed, or has to survive a crash.
        cursor.execute("PRAGMA synchronous = OFF")
    print(json.dumps(Month(preset, *map(int, numbers)).run()))


main(*sys.argv[1:])
