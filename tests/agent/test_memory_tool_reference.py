"""Seeded command sequences, sent both to the store and to the SDK's file-system memory tool."""

import random
import re
from collections import Counter

import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

NAMES = ["a.md", "B.md", "a", "a-b", "notes", ".hidden", "é 队.md"]
PIECES = [
    "a",
    "aa",
    "one",
    "two ",
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "é",
    "队列",
    "😀",
    "\u2028",
    "`",
    "x" * 500,
]
# The reference reworded these errors; we keep the wording that the API documents.
REWORDED = re.compile(
    r"File .* already exists|The destination .* already exists|The path .* is not a file\."
    r"|The path .* does not exist.*|Cannot (delete|rename) the /memories directory itself"
    r"|Cannot move .* into itself|.* is a page, so nothing can lie beneath it\. Choose another path\."
)


def generate(rng, files):
    def text(most):
        return "".join(rng.choices(PIECES, k=rng.randint(0, most)))

    def new_path():
        return "/".join(["/memories", *rng.choices(NAMES, k=rng.choice([1, 1, 2, 2, 3]))])

    def old_path():
        if not files or rng.random() < 0.12:
            return rng.choice([new_path(), "/memories", "/elsewhere/a.md"])
        path = rng.choice(sorted(files))
        return path if rng.random() < 0.8 else path.rpartition("/")[0] + rng.choice(["", "/"])

    path = old_path()
    content = files.get(path, "")
    start, lines = rng.randint(0, len(content)), content.count("\n") + 1
    old = content[start : start + rng.randint(0, 12)] if rng.random() < 0.85 else "absent"
    view_range = [rng.randint(-2, lines + 2) for _ in range(rng.choice([1, 2, 2, 2, 2]))]
    choices = [
        (3, {"command": "view", "path": path}),
        (2, {"command": "view", "path": rng.choice(["/memories", path.rpartition("/")[0]])}),
        (2, {"command": "view", "path": path, "view_range": view_range}),
        (5, {"command": "create", "path": rng.choice([path, *[new_path()] * 5]), "file_text": text(12)}),
        (4, {"command": "str_replace", "path": path, "old_str": old, "new_str": text(3)}),
        (
            3,
            {
                "command": "insert",
                "path": path,
                "insert_line": rng.randint(-1, lines),
                "insert_text": text(3),
            },
        ),
        (1, {"command": "delete", "path": path}),
        (2, {"command": "rename", "old_path": path, "new_path": rng.choice([old_path(), *[new_path()] * 3])}),
    ]
    return rng.choices([sent for _, sent in choices], [weight for weight, _ in choices])[0]


class Reference:
    def __init__(self, folder):
        self.tool, self.folder = BetaLocalFilesystemMemoryTool(str(folder)), folder

    def send(self, sent):
        try:
            # A folder's size on disk depends on the file system.
            return self._with_4k_folders(self.tool.call(sent)), False
        except ToolError as error:
            return str(error), True
        finally:
            self._drop_empty_folders()

    def files(self):
        found = (file for file in self.folder.rglob("*") if file.is_file())
        return {f"/{file.relative_to(self.folder).as_posix()}": file.read_bytes().decode() for file in found}

    def _with_4k_folders(self, reply):
        if not reply.startswith("Here're"):
            return reply
        head, *rows = reply.split("\n")
        is_folder = [n == 0 or row.endswith("/") for n, row in enumerate(rows)]
        sized = [
            re.sub(r"^\S+", "4K", row) if folder else row for row, folder in zip(rows, is_folder, strict=True)
        ]
        return "\n".join([head, *sized])

    def _drop_empty_folders(self):
        """Here a folder exists only while it has pages."""
        for entry in sorted((self.folder / "memories").rglob("*"), reverse=True):
            if entry.is_dir() and not any(entry.iterdir()):
                entry.rmdir()


@pytest.mark.parametrize("seed", range(6))
def test_the_same_replies_and_the_same_files(tool, tmp_path, seed):
    rng, reference, files, successes = random.Random(seed), Reference(tmp_path), {}, Counter()
    for _ in range(150):
        sent = generate(rng, files)
        (expected, failed), reply = reference.send(sent), tool.send(**sent)
        assert reply.is_error == failed, (sent, expected, reply)
        if failed and expected.startswith("memory: "):
            assert REWORDED.fullmatch(reply.content) or reply.content.startswith("Path must start"), sent
        else:
            assert reply.content == expected, sent
        files = reference.files()
        assert tool.active() == files, sent
        successes[sent["command"]] += not failed
    assert len(+successes) == 6
