"""The client of the language model that capture and proposals share: Ollama's chat API, or OpenAI's."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from pydantic import ValidationError

from moorings_core.credentials import redact
from moorings_core.errors import MooringsError, UnavailableError
from moorings_core.settings import Settings

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")

_ATTEMPTS = 3
_CONTEXT_TOKENS = 12_288
"""Ollama cuts a prompt that overflows in silence. This has room for capture's window at two characters a token."""
_CONNECT_SECONDS, _REPLY_SECONDS = 10, 600
_RETRY_TEMPERATURE = 0.4
"""At 0, another attempt would give the same reply."""
_REFUSALS = (400, 413, 422)
"""These are about the request. Any other failure is the server's, and is waited out."""
_QUOTED_CHARACTERS = 200
_JSON_START = re.compile(r"[{\[]")


class Task(NamedTuple):
    """A kind of request: what the model is told, and the JSON that it must give."""

    name: str
    instructions: str
    examples: Sequence[tuple[str, object]]
    """Prompts with their answers. Small models follow an example better than rules."""
    schema: dict[str, Any]
    reply_tokens: int


class MalformedError(MooringsError):
    """The model is there, and gave no usable reply to this prompt."""


class _RefusedError(MalformedError):
    pass


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object that has exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


class LanguageModel:
    """Asks the model at MOORINGS_CAPTURE_URL for JSON."""

    def __init__(self, settings: Settings, spent: Callable[[int, int], None] | None = None) -> None:
        """`spent` is told the prompt's and the reply's tokens, for every reply."""
        self._settings = settings
        self._spent = spent
        base = settings.moorings_capture_url.rstrip("/")
        self.ollama = urlsplit(base).path in ("", "/api", "/api/chat")
        if self.ollama:
            self._url = base.removesuffix("/chat").removesuffix("/api") + "/api/chat"
        else:
            self._url = base.removesuffix("/chat/completions") + "/chat/completions"

    def ask(self, task: Task, prompt: str, validate: Callable[[Any], T]) -> T:
        """The validated reply. Raises UnavailableError while the model is away, and MalformedError after retries."""
        problem, bare = "", False
        for _ in range(_ATTEMPTS):
            reminder = problem and not bare and f"\n\nYour last reply was not usable: {problem}. Reply with JSON alone."
            try:
                reply = self._post(task, prompt + (reminder or ""), _RETRY_TEMPERATURE if problem else 0, bare)
                return _parse(reply, validate)
            except MalformedError as error:
                problem, bare = str(error), bare or isinstance(error, _RefusedError)
        raise MalformedError(f"The model gave no usable reply in {_ATTEMPTS} attempts: {problem}.")

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        from moorings_core.serving.guard import is_loopback

        key = self._settings.moorings_capture_api_key
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        local = is_loopback(urlsplit(self._url).hostname or "")  # the text must not leave through a proxy
        timeout = httpx2.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS)
        return httpx2.Client(headers=headers, timeout=timeout, trust_env=not local)

    def _request(self, task: Task, prompt: str, temperature: float, bare: bool) -> dict[str, Any]:
        """A `bare` one is for a server that refuses a schema, a temperature or a limit, as some do."""
        messages = [{"role": "system", "content": task.instructions}]
        for asked, answer in task.examples:
            messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": json.dumps(answer)}]
        messages.append({"role": "user", "content": prompt})
        request = {"model": self._settings.moorings_capture_model, "messages": messages, "stream": False}
        if self.ollama:
            options = {"temperature": temperature, "num_ctx": _CONTEXT_TOKENS, "num_predict": task.reply_tokens}
            # Unless told not to, a model that can think spends the reply's tokens on that.
            return request | {"format": "json" if bare else task.schema, "options": options, "think": False}
        shape = {"type": "json_schema", "json_schema": {"name": task.name, "strict": True, "schema": task.schema}}
        choices = {"response_format": shape, "temperature": temperature, "max_tokens": task.reply_tokens}
        return request if bare else request | choices

    def _post(self, task: Task, prompt: str, temperature: float, bare: bool) -> str:
        import httpx2

        try:
            response = self._client.post(self._url, json=self._request(task, prompt, temperature, bare))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise UnavailableError(f"The server at MOORINGS_CAPTURE_URL does not answer ({error}).") from error
        if not response.is_success:
            said = f"{response.status_code} {redact(' '.join(response.text.split()))[:_QUOTED_CHARACTERS]}".strip()
            if response.status_code in _REFUSALS:
                raise _RefusedError(f"the server refused the request ({said})")
            raise UnavailableError(f"The server at MOORINGS_CAPTURE_URL answered {said}. {self._advice}")
        try:
            body = response.json()
            if self.ollama:
                message, tokens = body["message"], (body.get("prompt_eval_count"), body.get("eval_count"))
            else:
                usage = body.get("usage") or {}
                message = body["choices"][0]["message"]
                tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
            text, used = str(message.get("content") or ""), [int(each or 0) for each in tokens]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise MalformedError(f"it is not a chat reply. {self._advice.rstrip('.')}") from error
        if self._spent:
            self._spent(*used)
        return text

    @property
    def _advice(self) -> str:
        model = self._settings.moorings_capture_model
        if self.ollama:
            return f"For Ollama, run `ollama pull {model}`. For another server, end the URL with /v1."
        return f"Check the URL, MOORINGS_CAPTURE_API_KEY, and that the server offers {model}."


def _parse(reply: str, validate: Callable[[Any], T]) -> T:
    """Not every server enforces the schema. A model may then think aloud first, or put its JSON in a code block."""
    reply = reply.rpartition("</think>")[2].encode(errors="replace").decode()
    try:
        data = json.JSONDecoder().raw_decode(reply, start.start() if (start := _JSON_START.search(reply)) else 0)[0]
        return validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise MalformedError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (ValueError, RecursionError):
        raise MalformedError("it is not valid JSON") from None
