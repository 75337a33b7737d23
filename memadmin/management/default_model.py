"""The option --fetch-model: download the default embedding model, or go on without it."""

import os
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec

from django.conf import settings

from memadmin.recall.embeddings import DEFAULT_MODEL, QUANTISED_FILE, cache_folder, is_downloaded

_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    QUANTISED_FILE,
)
_DOWNLOAD = (
    "import sys, huggingface_hub as hub; "
    "hub.snapshot_download(sys.argv[1], cache_dir=sys.argv[2], allow_patterns=sys.argv[3:])"
)
STALL_SECONDS = 15


def add_fetch_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fetch-model",
        action="store_true",
        help="search and judge by meaning, with a model that is downloaded once (24 MB); without it if that fails",
    )


def use_default_model(say: Callable[[str], None]) -> None:
    """A model that the operator has named wins."""
    if settings.EMBEDDING_MODEL:
        return
    if find_spec("fastembed") is None:
        say(
            "Search is by words only: search by meaning needs the extra 'semantic'. Install memadmin with it."
        )
        return
    if not _is_cached():
        say(f"Fetching {DEFAULT_MODEL} (24 MB) from Hugging Face, once, for search by meaning...")
        _download()
    if _is_cached():
        settings.EMBEDDING_MODEL = DEFAULT_MODEL
        say(f"Search by meaning uses {DEFAULT_MODEL}, on this machine.")
    else:
        say("Search is by words only: the model could not be downloaded. The next start tries again.")


def _is_cached() -> bool:
    return all(is_downloaded(name, cache_folder()) for name in _FILES)


def _download() -> None:
    """In a process that can be stopped once nothing arrives: the hub's client can wait and retry for minutes."""
    command = [sys.executable, "-c", _DOWNLOAD, DEFAULT_MODEL, str(cache_folder()), *_FILES]
    # Plain HTTP writes the file as it arrives, which is how progress is seen.
    env = os.environ | {"HF_HUB_DISABLE_XET": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            before, size = -1, _cached_bytes()
            while child.poll() is None and size != before:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(STALL_SECONDS)
                before, size = size, _cached_bytes()
        finally:
            child.kill()


def _cached_bytes() -> int:
    total = 0
    for path in cache_folder().glob("*/blobs/*"):
        with suppress(FileNotFoundError):  # A finished file is renamed.
            total += path.stat().st_size
    return total
