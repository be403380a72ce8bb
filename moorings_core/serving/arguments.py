"""Tool arguments: plain schemas going out, generous reading coming in, and errors that name the remedy."""

import difflib
import re
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from moorings_core import limits
from moorings_core.errors import MooringsError

Limit = Annotated[int, Field(ge=1, le=limits.RESULTS)]
QueryText = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS)]

_KEPT = ("type", "description", "enum", "default", "minimum", "maximum")
_BROKEN_LIST = re.compile(r"""\s*(?:\[\s*["'{]|\{\s*["']|\[[^\]]*$)""")
_SHOWN_PROBLEMS = 5
_schemas: dict[type, dict[str, Any]] = {}


class Arguments(BaseModel):
    """The base of every tool's arguments, and of objects within them."""

    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_generously(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        properties = input_schema(cls)["properties"]
        return {
            name: _as(properties[name], value) if name in properties else value
            for name, value in cls._rearrange(given).items()
            if name not in properties or (value is not None and value != "")
        }

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Override to accept another spelling of the arguments."""
        return given


class SearchArguments(Arguments):
    """The base of the arguments of a tool that takes a query."""

    query: QueryText = Field(description="What to look for.")
    phrasings: list[QueryText] = Field([], max_length=limits.PHRASINGS, description="Other wordings of the query.")

    @classmethod
    def _rearrange(cls, given: dict[str, Any]) -> dict[str, Any]:
        query = given.get("query")
        if isinstance(query, str) and query.startswith('["') and len(query) <= limits.QUERY_CHARACTERS:
            query = _json(query, list)
        if isinstance(query, list) and query:
            more = _as({"type": "array"}, given.get("phrasings") or [])
            return {**given, "query": query[0], "phrasings": more if isinstance(more, str) else [*query[1:], *more]}
        return {**given, "query": query.strip()} if isinstance(query, str) else given

    @property
    def queries(self) -> list[str]:
        return list(dict.fromkeys(text for text in (self.query, *self.phrasings) if text.strip()))


A = TypeVar("A", bound=Arguments)


def validate(model: type[A], given: object, tool: str) -> A:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = [_explain(model, problem) for problem in error.errors(include_url=False)[:_SHOWN_PROBLEMS]]
        raise MooringsError(f"{tool}: {' '.join(problems)}") from None


def input_schema(model: type[Arguments]) -> dict[str, Any]:
    """One `type` per property, with no `anyOf` or `$ref`: several clients reject those."""
    if model not in _schemas:
        schema = model.model_json_schema()
        _schemas[model] = {"properties": {}} | _plain(schema, schema.get("$defs", {}))
        _schemas[model].pop("description", None)
    return _schemas[model]


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in schema:
        first = next(option for option in schema["anyOf"] if option.get("type") != "null")
        return _plain({**first, **{key: value for key, value in schema.items() if key != "anyOf"}}, definitions)
    if "$ref" in schema:
        target = dict(definitions[schema["$ref"].rpartition("/")[2]])
        target.pop("description", None)
        return _plain({**target, **{key: value for key, value in schema.items() if key != "$ref"}}, definitions)
    plain = {key: schema[key] for key in _KEPT if schema.get(key) not in (None, [], {}, "")}
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(each, definitions) for name, each in schema["properties"].items()}
    if "required" in schema:
        plain["required"] = schema["required"]
    return plain


def _as(schema: dict[str, Any], value: Any) -> Any:
    """Models send lists and objects as text, and one item where a list is wanted."""
    if schema.get("type") == "array" and not isinstance(value, list | tuple):
        if isinstance(value, str):
            value = _json(value, list | dict)
        if isinstance(value, str) and _BROKEN_LIST.match(value):
            return value  # which validation refuses by name
        if isinstance(value, str):
            return [item for part in value.split(",") if (item := part.strip())]
        return value if isinstance(value, list) else [value]
    if schema.get("type") == "object" and isinstance(value, str):
        return _json(value, dict)
    if "enum" in schema and isinstance(value, str):
        return value.strip().lower()
    return value


def _json(text: str, wanted: Any) -> Any:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
    return value if isinstance(value, wanted) else text


def _explain(model: type[Arguments], problem: Any) -> str:
    name = ".".join(map(str, problem["loc"]))[:100]
    if problem["type"] == "extra_forbidden":
        known = list(input_schema(model)["properties"]) if len(problem["loc"]) == 1 else []
        if close := difflib.get_close_matches(name, known, 1):
            return f"There is no argument {name!r}. Did you mean {close[0]!r}?"
        return f"There is no argument {name!r}." + (f" The arguments are: {', '.join(known)}." if known else "")
    if problem["type"] == "missing":
        return f"{name!r} is required and cannot be empty."
    if problem["type"] == "list_type" and isinstance(problem["input"], str):
        return f"{name!r} starts as JSON and is not valid JSON. Give a list, or text separated by commas."
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{name!r}: {message}." if name else f"{message}."
