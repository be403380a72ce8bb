"""Tools and the services that offer them. Nothing here knows of MCP or HTTP."""

import inspect
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, get_type_hints

from pydantic import Field

from moorings_core.background import Job
from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller, Role
from moorings_core.serving.arguments import Arguments, input_schema, validate

log = logging.getLogger(__name__)

Reply = dict[str, Any]
Tier = Literal["essential", "standard", "all", "internal", "local"]
"""`internal` tools are for our own processes and are never listed. `local` ones are only for the user's commands."""
Effect = Literal["reads", "adds", "sets", "destroys"]
"""Gives the hints: `sets` is a write that can be repeated, `destroys` one that may remove something."""

LISTED_TIERS = ("essential", "standard", "all")
_ALWAYS_LOADED = {"anthropic/alwaysLoad": True}
"""Without it, Claude Code hides a tool until the agent searches for it."""
_OPAQUE = ("metadata", "inputSchema")
"""Within these, an empty value is the user's own or has a meaning, and stays in a reply."""


@dataclass(frozen=True)
class Tool:
    """An MCP tool. `handler(arguments, caller)` gives its name, description and, by annotation, arguments."""

    handler: Callable[[Any, Caller], Reply]
    tier: Tier
    effect: Effect
    role: Role | None = None
    """The least that a caller needs. By default `read` for a tool that only reads, and else `write`."""

    @property
    def name(self) -> str:
        return self.handler.__name__

    def model(self) -> type[Arguments]:
        model: type[Arguments] = get_type_hints(self.handler)["arguments"]
        return model

    def describe(self) -> Reply:
        described: Reply = {
            "name": self.name,
            "description": " ".join((inspect.getdoc(self.handler) or "").split()),
            "inputSchema": input_schema(self.model()),
            "annotations": {
                "readOnlyHint": self.effect == "reads",
                "destructiveHint": self.effect == "destroys",
                "idempotentHint": self.effect != "adds",
                "openWorldHint": False,  # each works on our own store. Left out, it makes Codex ask before any write.
            },
        }
        return described | {"_meta": _ALWAYS_LOADED} if self.tier == "essential" else described


@dataclass(frozen=True)
class Prompt:
    """An MCP prompt."""

    name: str
    description: str
    text: str


@dataclass
class Service:
    """What a service, or one feature of it, adds to a process."""

    tools: Sequence[Tool] = ()
    jobs: Sequence[Job] = ()
    """Started once the process serves, and stopped before the store is closed."""
    instructions: str = ""
    prompts: Sequence[Prompt] = ()
    routes: Callable[[], Sequence[Any]] = tuple
    """Makes further Starlette routes, which are guarded like the rest. Called only if the process serves HTTP."""
    close: Callable[[], None] = field(default=lambda: None)


class Tools(Protocol):
    """What a connection talks to: services in this process, or a team's."""

    @property
    def instructions(self) -> str: ...

    @property
    def prompts(self) -> Sequence[Prompt]: ...

    def listed(self, tier: str) -> list[Reply]: ...

    def call(self, name: str, arguments: object, caller: Caller) -> Reply:
        """Raises MooringsError and nothing else."""


class _DiscoverArguments(Arguments):
    query: str = Field("", description="Words or a tool's name; the matching tools come with their arguments.")
    run: str = Field("", description="Run this read-only tool instead.")
    arguments: dict[str, Any] = Field({}, description="For `run`.")


class _CallArguments(Arguments):
    name: str = Field(description="The tool's name.")
    arguments: dict[str, Any] = Field({}, description="Its arguments.")


class Toolbox:
    """Lists some services' tools, and checks and runs calls to them."""

    def __init__(
        self,
        services: Iterable[Service],
        around: Callable[[], AbstractContextManager[object]] = nullcontext,
        notices: Callable[[], list[str]] = list,
    ) -> None:
        """Every call runs within `around()`, and every reply has `notices()` among its warnings."""
        services = list(services)
        self.instructions = "\n".join(service.instructions for service in services if service.instructions)
        self.prompts: Sequence[Prompt] = [prompt for service in services for prompt in service.prompts]
        self.observe: Callable[[str, float, bool], None] = lambda tool, seconds, failed: None
        self._around = around
        self._notices = notices
        own = [Tool(self.discover_tools, "essential", "reads"), Tool(self.call_tool, "essential", "destroys", "read")]
        self.tools = {tool.name: tool for tool in [*(tool for each in services for tool in each.tools), *own]}
        self._models: dict[str, type[Arguments]] = {}

    def listed(self, tier: str) -> list[Reply]:
        tiers = LISTED_TIERS[: LISTED_TIERS.index(tier) + 1]
        return [tool.describe() for tool in self.tools.values() if tool.tier in tiers]

    def call(self, name: str, arguments: object, caller: Caller) -> Reply:
        tool = self.tools.get(name)
        if tool is None or (tool.tier == "local" and not caller.local):
            raise MooringsError(f"There is no tool {name[:100]!r} here. discover_tools lists those that there are.")
        caller.principal.require(tool.role or ("read" if tool.effect == "reads" else "write"), name)
        started, failed = time.perf_counter(), True
        try:
            if name not in self._models:
                self._models[name] = tool.model()
            checked = validate(self._models[name], arguments or {}, name)
            with self._around():
                reply: Reply = without_empty(tool.handler(checked, caller))
            if notices := self._notices():
                reply["warnings"] = list(dict.fromkeys([*notices, *reply.get("warnings", ())]))
            failed = False
        except MooringsError:
            raise
        except Exception as error:
            log.exception("%s failed for %s", name, caller.principal.name)
            raise MooringsError(
                f"{name} met an internal error ({type(error).__name__}). The log has details."
            ) from error
        finally:
            self.observe(name, time.perf_counter() - started, failed)
        return reply

    def discover_tools(self, arguments: _DiscoverArguments, caller: Caller) -> Reply:
        """Describe the further tools that are not listed. Run them with call_tool, or here if read-only."""
        every = self.listed("all")
        if arguments.run:  # editors ask their user before call_tool, which can also delete
            others = [tool for tool in every if tool["name"] != "discover_tools"]
            if not any(tool["name"] == arguments.run and tool["annotations"]["readOnlyHint"] for tool in others):
                raise MooringsError(f"{arguments.run[:100]!r} is no read-only tool. call_tool runs the others.")
            return self.call(arguments.run, arguments.arguments, caller)
        shown = {tool["name"] for tool in self.listed(caller.tier)}
        if not (words := arguments.query.lower().split()):
            return {"tools": [tool for tool in every if tool["name"] not in shown]}
        named = [tool for tool in every if tool["name"] in words]
        about = [
            tool for tool in every if any(word in f"{tool['name']} {tool['description']}".lower() for word in words)
        ]
        return {"tools": named or about}

    def call_tool(self, arguments: _CallArguments, caller: Caller) -> Reply:
        """Run any tool by name, also one that is not listed."""
        tool = self.tools.get(arguments.name)
        if tool and (tool.tier == "local" or tool.name == "call_tool"):
            raise MooringsError(f"call_tool cannot run {tool.name}.")
        return self.call(arguments.name, arguments.arguments, caller)


def without_empty(value: Any) -> Any:
    """Empty fields cost tokens and say nothing. `results` stays, so that no hits is not mistaken for no answer."""
    if isinstance(value, dict):
        return {
            key: item if key in _OPAQUE else without_empty(item)
            for key, item in value.items()
            if item or isinstance(item, int | float) or key == "results"
        }
    return [without_empty(item) for item in value] if isinstance(value, list) else value
