"""Vectors for search by meaning. Off unless a model is named; word search never depends on it."""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from platformdirs import user_cache_path

from memadmin.recall.model_profiles import PROBES, STANDARD, CosineRange, Prefixes, prefixes_for
from memadmin.recall.model_runner import ModelRunner

logger = logging.getLogger("memadmin.meaning")

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
# The default model in 8 bits: a quarter of the size, and up to twice as fast. Its vectors fit the full model's.
QUANTISED_FILE = "onnx/model_quantized.onnx"
_BATCH = 32
# The runtime's idle threads spin for a while, so a large machine does not give it every core.
_MOST_THREADS = 4
_lock = threading.Lock()
_loaded: dict[str, "Embedder | str"] = {}


@dataclass(frozen=True, slots=True)
class Embedder:
    # Stored beside each vector, so that one made by another model is never compared with a query.
    tag: str
    passages: ModelRunner
    queries: ModelRunner
    prefixes: Prefixes
    range: CosineRange = STANDARD

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """A byte for each dimension: a quarter of the size, and a cosine that is off by about 0.001."""
        vectors = self.passages([self.prefixes.passage + text for text in texts])
        return [(v * (127 / (abs(v).max() or 1))).round().astype("int8").tobytes() for v in vectors]

    def embed_query(self, query: str) -> Any:
        [asked] = self.queries([self.prefixes.query + query])
        return asked

    def similarities(self, query: str, vectors: Sequence[bytes]) -> list[float]:
        """Cosines on one scale, whatever the model."""
        return [self.range.standardised(cosine) for cosine in self.cosines(self.embed_query(query), vectors)]

    def cosines(self, asked: Any, vectors: Sequence[bytes]) -> list[float]:
        """`asked` is an array, or a vector as it is stored."""
        import numpy

        if isinstance(asked, bytes):
            asked = numpy.frombuffer(asked, dtype="int8")
        stored = numpy.frombuffer(b"".join(vectors), dtype="int8").reshape(len(vectors), -1).astype("float32")
        # Not a matrix product, whose rounding depends on the order of the rows.
        dots = numpy.einsum("ij,j->i", stored, asked.astype("float32"))
        lengths = numpy.sqrt(numpy.einsum("ij,ij->i", stored, stored)) * numpy.linalg.norm(asked)
        return (dots / numpy.maximum(lengths, 1e-9)).tolist()


def embedder() -> Embedder | None:
    """The configured model, loaded on first use. None if there is none, or if it failed to load."""
    loaded = _load_once()
    return loaded if isinstance(loaded, Embedder) else None


def cache_folder() -> Path:
    return user_cache_path("memadmin") / "models"


def is_downloaded(file_of_default_model: str, cache: Path) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(DEFAULT_MODEL, file_of_default_model, cache), str)


def why_unavailable() -> str:
    loaded = _load_once()
    return loaded if isinstance(loaded, str) else ""


def _load_once() -> Embedder | str:
    name = settings.EMBEDDING_MODEL
    if not name:
        return "MEMADMIN_EMBEDDING_MODEL is not set. Set it to a model's hub name or folder."
    with _lock:
        if name not in _loaded:
            try:
                _loaded[name] = _load(name)
            except ImportError:
                _loaded[name] = "Search by meaning needs the extra 'semantic'. Install memadmin with it."
            except Exception as error:  # The hub, the tokenizer and the runtime each have their own.
                _loaded[name] = (
                    f"The embedding model {name} did not load: {' '.join(str(error).split())[:300]}"
                )
            if isinstance(_loaded[name], str):
                logger.warning("Recall is by words only. %s", _loaded[name])
        return _loaded[name]


def _load(name: str) -> Embedder:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    folder = Path(name).expanduser()
    is_folder = folder.is_dir() or folder.is_absolute() or name.startswith(".")
    model_file, pooling, identity = _MODEL_FILES[0], PoolingType.MEAN, hashlib.sha256(name.encode())
    # An installation that has only the full model may be unable to download another.
    if (
        name == DEFAULT_MODEL
        and not is_folder
        and (is_downloaded(QUANTISED_FILE, cache_folder()) or not is_downloaded(model_file, cache_folder()))
    ):
        model_file = QUANTISED_FILE
    if is_folder:
        model_file = _model_file(folder)
        pooling = PoolingType.CLS if _pools_first_token(folder) else pooling
        with (folder / model_file).open("rb") as weights:
            identity = hashlib.file_digest(weights, "sha256")
    if name.lower() not in {known["model"].lower() for known in TextEmbedding.list_supported_models()}:
        TextEmbedding.add_custom_model(
            name, pooling, True, ModelSource(hf=name), dim=0, model_file=model_file
        )
    model = TextEmbedding(
        name,
        cache_dir=str(cache_folder()),
        specific_model_path=str(folder) if is_folder else None,
        threads=min(os.cpu_count() or 1, _MOST_THREADS),
    )
    prefixes = prefixes_for(name, folder if is_folder else None)
    # Vectors that were made with another prefix, or none, are as foreign as another model's.
    identity.update(prefixes.passage.encode())
    passages = ModelRunner(partial(model.passage_embed, batch_size=_BATCH))
    loaded = Embedder(identity.hexdigest()[:16], passages, ModelRunner(model.query_embed), prefixes)
    # A model that loads but cannot run fails here too, and not in a write.
    statements = loaded.embed(list(PROBES.values()))
    cosines = [loaded.similarities(question, statements) for question in PROBES]
    return replace(loaded, range=CosineRange.of(cosines))


def _model_file(folder: Path) -> str:
    for candidate in _MODEL_FILES:
        if (folder / candidate).is_file():
            return candidate
    raise FileNotFoundError(f"the folder has no {' or '.join(_MODEL_FILES)}")


def _pools_first_token(folder: Path) -> bool:
    config = folder / "1_Pooling" / "config.json"
    return config.is_file() and bool(json.loads(config.read_text()).get("pooling_mode_cls_token"))
