"""Makes half of Schemathesis's requests plausible, so that their other fields get past the door."""

import zlib

import schemathesis

PLAUSIBLE = {"owner": "ana", "path": "/memories/a.md", "run": "run-1"}
LEFT_OUT = ("supersedes", "if_sha256", "cursor")


@schemathesis.hook
def before_call(_context, case, _options):
    for fields in (case.body, case.query):
        if isinstance(fields, dict) and (chance := zlib.crc32(ascii(fields).encode())) % 2:
            fields.update(
                {name: value for name, value in PLAUSIBLE.items() if name in fields or name == "owner"}
            )
            for name in LEFT_OUT:
                fields.pop(name, None)
            if isinstance(fields.get("source"), dict):
                fields["source"]["type"] = "user" if chance & 2 else "email"
