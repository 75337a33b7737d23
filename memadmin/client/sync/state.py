"""What a folder remembers of its last sync. It holds names and hashes, and no text."""

import secrets

from pydantic import BaseModel, Field, ValidationError

from memadmin.client.sync.folder import Folder, SyncError

STATE_FILE = ".memadmin-sync.json"
_MOST_BYTES = 64 * 1024 * 1024


class Entry(BaseModel):
    sha256: str
    # The server's own marks: the version that the file was in step with, and the state of its path then.
    base: str
    revision: str | None


class State(BaseModel):
    owner: str | None = None
    folder: str = Field(default_factory=lambda: secrets.token_hex(6))
    files: dict[str, Entry] = {}

    @classmethod
    def load(cls, folder: Folder) -> "State":
        try:
            content = folder.read(STATE_FILE, _MOST_BYTES)
            return cls.model_validate_json(content.data) if content else cls()
        except (ValidationError, SyncError, OSError):
            raise SyncError(
                f"{STATE_FILE} cannot be read. Delete it: the next sync compares every file."
            ) from None

    def save(self, folder: Folder) -> None:
        folder.write(STATE_FILE, self.model_dump_json(indent=1).encode())
