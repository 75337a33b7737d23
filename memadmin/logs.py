"""Log lines that hold no personal text, as JSON or for a terminal."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str] = ContextVar("request_id", default="")


class PrivateFormatter(logging.Formatter):
    """Pass `extra={"fields": {...}}` to a logger to add fields to the line."""

    def __init__(self, as_json: bool, error_messages: bool) -> None:
        super().__init__()
        self.as_json = as_json
        self.error_messages = error_messages

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        level, message = record.levelname.lower(), _message(record)
        fields = dict(getattr(record, "fields", {}))
        if current := request_id.get():
            fields["request_id"] = current
        error = record.exc_info[1] if record.exc_info else None
        trace = {"traceback": self._trace(error)} if error else {}
        if self.as_json:
            stamp = time.isoformat(timespec="milliseconds")
            head = {"time": stamp, "level": level, "logger": record.name, "message": message}
            return json.dumps(head | fields | trace, default=str)
        pairs = (f"{name}={value}" for name, value in fields.items())
        return "\n".join([" ".join([f"{time:%H:%M:%S}", level, message, *pairs]), *trace.values()])

    def _trace(self, error: BaseException) -> str:
        """An exception's message may quote a row, so by default only its type and frames are logged."""
        if self.error_messages:
            return "".join(traceback.format_exception(error)).rstrip()
        frames = "".join(traceback.format_tb(error.__traceback__))
        return f"{frames}{type(error).__module__}.{type(error).__qualname__}"


def _message(record: logging.LogRecord) -> str:
    """Django's lines about a request quote its path or its headers, where a link's token may be."""
    if record.name == "django.request":
        return "The request failed"
    if record.name == "django.security.DisallowedHost":
        return "A request for an unknown host was refused. Check MEMADMIN_URL and MEMADMIN_ALLOWED_HOSTS."
    if record.name.startswith("django.security."):
        return "A request was refused"
    return record.getMessage()
