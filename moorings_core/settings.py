"""Every setting, validated once and passed in. The docstrings become docs/settings.md."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from moorings_core import defaults
from moorings_core.errors import MooringsError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
_Url = Annotated[str, Field(pattern=r"^https?://\S+$")]
_Port = Annotated[int, Field(ge=0, le=65535)]
_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Settings(BaseSettings):
    """Every setting, from the environment and never from a `.env` in the working directory, which is the user's."""

    model_config = SettingsConfigDict(
        env_ignore_empty=True, frozen=True, use_attribute_docstrings=True, str_strip_whitespace=True
    )

    moorings_home: _Folder = Field(default_factory=defaults.home)
    """Holds the embedded store, backups and logs. Default: the platform's data folder."""
    qdrant_url: _Url | None = None
    """A Qdrant server, 1.18 or later, or a cluster's nodes separated by commas. Unset: the embedded store."""
    qdrant_api_key: SecretStr | None = None
    """That server's API key."""
    qdrant_shard_number: int = Field(1, ge=1)
    """Shards of a new collection on a server."""
    qdrant_replication_factor: int = Field(1, ge=1)
    """Copies of each shard of a new collection on a server."""
    collection_name: str = Field(defaults.COLLECTION_NAME, pattern=r"^[A-Za-z0-9][\w.-]{0,127}$")
    """The collection that holds code and memories."""
    multi_repo_mode: bool = False
    """A collection per repo, named `<repo-name>-<8 hex digits>`; `"*"` memories stay in `COLLECTION_NAME`."""

    embedding_model: str = DEFAULT_MODEL
    """Any fastembed model, or a model of `EMBEDDING_URL`. It belongs to the collection."""
    embedding_url: _Url | None = None
    """An OpenAI-compatible base URL, such as `http://localhost:11434/v1`, to use in place of fastembed."""
    embedding_api_key: SecretStr | None = None
    """The key for `EMBEDDING_URL`."""
    moorings_model_cache: _Folder = Field(default_factory=defaults.model_cache)
    """Where models are downloaded to. Default: the platform's cache folder."""
    index_micro_chunks: bool = False
    """Index small overlapping windows too, for tighter spans. It belongs to the collection."""
    max_micro_chunks_per_file: int = Field(200, ge=1, le=100_000)
    """The most windows in one file. It belongs to the collection."""
    moorings_rescan_seconds: float = Field(30, gt=0)
    """How often every file is checked, in case an event was lost. Less often on a large tree, or when idle."""

    moorings_history_commits: int = Field(5000, ge=0, le=100_000)
    """How many of a checkout's latest commits are indexed. 0 turns that off."""
    moorings_upload_expiry_days: float = Field(14, gt=0)
    """The indexer removes an uploaded checkout whose laptop has not called for this long."""

    memory_sse_enabled: bool = False
    """Have `context_search` ask the memory server at `MEMORY_MCP_URL`."""
    memory_mcp_url: _Url = "http://localhost:8000/sse"
    """The memory server's address, with or without `/sse` or `/mcp`. The indexer calls `/team` there."""
    memory_mcp_timeout: float = Field(6, gt=0)
    """Seconds to wait for it before answering with code alone. After that, searches do not wait until it is back."""

    moorings_host: str = "127.0.0.1"
    """The address that `serve` listens on."""
    moorings_memory_port: _Port = 8000
    """The memory server's port."""
    moorings_indexer_port: _Port = 8001
    """The indexer's port."""
    moorings_token: SecretStr | None = None
    """The bearer token that servers demand and clients send. Required to listen beyond loopback."""
    moorings_allowed_hosts: str = ""
    """Further `Host` names to answer to, separated by commas. Loopback names are always allowed."""
    moorings_url: _Url | None = None
    """A team's services, for `mcp`, the hooks and the command line to use in place of a local store."""
    moorings_indexer_url: _Url | None = None
    """For `serve --only memory`: the indexer's base URL, so that clients with `MOORINGS_URL` reach both through it."""
    moorings_tool_tier: Annotated[Literal["essential", "standard", "all"], _AnyCase] = defaults.TOOL_TIER  # type: ignore[assignment]
    """Which tools are listed: `essential`, `standard` or `all`. All stay callable."""
    moorings_repo: str | None = None
    """The name of the repo that this client's folder belongs to, in place of what git says."""
    moorings_author: str | None = None
    """The `author` of the memories that this client stores. Default: git's `user.name`."""
    moorings_machine: str | None = None
    """This machine's name, part of a checkout's key. Give pods a fixed one. Default: made once, kept in the home."""
    moorings_idle_seconds: float = Field(900, gt=0)
    """A background owner exits after this long without a client."""
    moorings_log_format: Annotated[Literal["text", "json"], _AnyCase] = "text"
    """`text` or `json`."""

    moorings_memory_versions: int = Field(20, ge=0)
    """How many earlier versions of a memory are kept. An edit drops those beyond. 0 keeps all."""
    moorings_daily_backups: int = Field(7, ge=0)
    """How many daily backups the embedded store keeps. 0 turns them off."""
    moorings_backup_passphrase: SecretStr | None = None
    """The passphrase of an encrypted backup. Unset: it is asked for."""

    moorings_capture: bool = False
    """Extract candidate memories from conversations."""
    moorings_capture_url: _Url = "http://localhost:11434"
    """The language model's server: Ollama, or an OpenAI-compatible base URL, which ends in `/v1`."""
    moorings_capture_model: str = "qwen2.5:3b"
    """The model for capture and proposals. Setting it also starts proposals on a schedule."""
    moorings_capture_api_key: SecretStr | None = None
    """The key for `MOORINGS_CAPTURE_URL`."""
    moorings_capture_auto_accept: bool = False
    """Accept candidates without a review."""

    moorings_sync_url: SecretStr | None = None
    """Where machines exchange memories: PostgreSQL (the `sync` extra), `file://` or `s3://` (the `s3` extra)."""
    moorings_sync_passphrase: SecretStr | None = None
    """Encrypts what goes to a `file://` or `s3://` address. Every machine needs the same."""
    moorings_sync_push_repos: str = ""
    """The repos whose memories this machine sends, separated by commas; `*` is those for every repo. Unset: all."""
    moorings_sync_push_workspaces: str = ""
    """The workspaces whose memories this machine sends, separated by commas. Unset: all."""
    moorings_sync_pull_types: str = ""
    """The memory types that this machine receives, separated by commas. Unset: all."""


def load_settings(**overrides: object) -> Settings:
    """Read the environment. A bad value is named by its variable, and not repeated, as it may be a secret."""
    try:
        return Settings(**overrides)  # type: ignore[arg-type]
    except ValidationError as error:
        problems = (f"{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in error.errors())
        raise MooringsError("Bad setting. " + "; ".join(problems)) from None
