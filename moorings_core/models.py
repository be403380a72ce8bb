"""The two ways to turn text into a dense vector: fastembed in this process, or an OpenAI-compatible server."""

import contextlib
import functools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from moorings_core.credentials import redact
from moorings_core.errors import InputRefusedError, MooringsError, UnavailableError
from moorings_core.settings import DEFAULT_MODEL, Settings
from moorings_core.store.base import Dense

Encode = Callable[[Sequence[str], bool], list[Dense]]
"""Takes texts, and whether they are queries: some models mark those."""

_BATCH = 8
"""Larger batches are no faster on a CPU, and take far more memory."""
_REFUSALS = (400, 413, 422, 500)
"""Servers differ in how they say that a text is too long."""
_REMOTE_TIMEOUT_SECONDS = 60
_REMOTE_QUERY_TIMEOUT_SECONDS = 5


def load_model(name: str, settings: Settings) -> Encode:
    return _remote(name, settings) if settings.embedding_url else _fastembed(name, settings)


def _fastembed(name: str, settings: Settings) -> Encode:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    with contextlib.suppress(ValueError):  # already registered
        TextEmbedding.add_custom_model(
            DEFAULT_MODEL, PoolingType.MEAN, True, ModelSource(hf=DEFAULT_MODEL), 384, "onnx/model_quantized.onnx"
        )
    known = {each["model"].lower(): each for each in TextEmbedding.list_supported_models()}
    if name.lower() not in known:
        raise MooringsError(f"fastembed has no model named {name}. Check EMBEDDING_MODEL.")
    cache, model = settings.moorings_model_cache, None
    try:
        # One thread: short texts gain little from more. Bulk work runs several batches at once instead.
        model = TextEmbedding(name, cache_dir=str(cache), threads=1, lazy_load=True)
        list(model.embed(["load"]))
    except Exception as error:  # downloads and ONNX Runtime raise many unrelated types
        if model is not None:
            _discard(cache, known[name.lower()]["sources"]["hf"])
        raise UnavailableError(f"The model {name} could not be loaded: {error}") from error

    def encode(texts: Sequence[str], queries: bool) -> list[Dense]:
        vectors = model.query_embed(texts) if queries else model.passage_embed(texts, batch_size=_BATCH)
        return [vector.tolist() for vector in vectors]

    return encode


@functools.cache
def _discard(cache: Path, repository: str | None) -> None:
    """Remove files that pass for a whole download but do not load. Only once, as they may not be to blame."""
    if repository:
        shutil.rmtree(cache / f"models--{repository.replace('/', '--')}", ignore_errors=True)


def _remote(name: str, settings: Settings) -> Encode:
    import httpx2

    key = settings.embedding_api_key
    client = httpx2.Client(headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {})
    url = str(settings.embedding_url).rstrip("/").removesuffix("/embeddings") + "/embeddings"
    width = 0

    def encode(texts: Sequence[str], queries: bool) -> list[Dense]:
        nonlocal width
        # The first request may have to wait for the server to load the model.
        timeout = _REMOTE_QUERY_TIMEOUT_SECONDS if queries and width else _REMOTE_TIMEOUT_SECONDS
        try:
            response = client.post(url, json={"model": name, "input": list(texts)}, timeout=timeout)
            rows = response.raise_for_status().json()["data"]
            vectors = {row["index"]: [float(value) for value in row["embedding"]] for row in rows}
            ordered = [vectors[index] for index in range(len(texts))]
        except httpx2.HTTPStatusError as error:
            answer = f"{error.response.status_code}: {redact(error.response.text[:300])}"
            failure = InputRefusedError if error.response.status_code in _REFUSALS else UnavailableError
            raise failure(f"The server at EMBEDDING_URL answered {answer}") from error
        except httpx2.HTTPError as error:
            raise UnavailableError(f"The server at EMBEDDING_URL failed: {error}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UnavailableError(f"EMBEDDING_URL did not answer with OpenAI-style embeddings: {error!r}") from error
        width = width or len(ordered[0])
        if not width or any(len(vector) != width for vector in ordered):
            raise UnavailableError(
                f"The vectors from EMBEDDING_URL are empty, or no longer {width} wide. If it now has another model, "
                "give EMBEDDING_MODEL that model's name."
            )
        return ordered

    return encode
