"""Turns what a command can run into into one line."""

import sqlite3

from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import Error as DatabaseError

from memadmin.core.errors import Problem

EXPECTED = (Problem, CommandError, ImproperlyConfigured, DatabaseError, sqlite3.Error, OSError)


def error_message(error: BaseException) -> str:
    if isinstance(error, DatabaseError | sqlite3.Error):
        # Later lines of a database's message may quote a row.
        cause = str(error).strip().partition("\n")[0]
        message = f"The database cannot be used: {cause}"
    elif isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    elif isinstance(error, EXPECTED):
        message = str(error).removeprefix("Error: ")
    else:
        message = f"Unexpected {type(error).__name__}: {error}. Run it again with --traceback to see where."
    return " ".join(message.split())
