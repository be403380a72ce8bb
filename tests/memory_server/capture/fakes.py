"""A stand-in for the model's server, and transcripts as the clients write them."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeModel(ThreadingHTTPServer):
    """Speaks Ollama's and OpenAI's chat APIs on a port of its own. It reports each `NOTE type: text` in a prompt.

    `script` holds the answers to give first: a text for the model to say, or an HTTP status.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests, self.script, self.away = [], [], False
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        """What to say in place of the notes, if anything."""

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    @property
    def windows(self):
        """The first and last turn of each."""
        numbers = [re.findall(r"^\[(\d+)\] ", prompt, re.MULTILINE) for prompt in self.prompts]
        return [(int(each[0]), int(each[-1])) for each in numbers]


class FakeProposer(FakeModel):
    """Answers the questions behind proposals, for an engine that it makes itself the model of."""

    relation, tag, text = "entailment", "webhooks", None

    def __init__(self, engine, monkeypatch):
        super().__init__()
        chosen = {"moorings_capture_url": f"{self.url}/v1", "moorings_capture_model": "fake"}
        monkeypatch.setattr(engine, "settings", engine.settings.model_copy(update=chosen))

    def answer(self, request):
        notes = request["messages"][-1]["content"].removeprefix("- ").split("\n- ")
        answers = {
            "relation": {"answer": self.relation},
            "subject": {"text": self.tag},
            "note": {"text": self.text or " ".join(notes)},
        }
        return json.dumps(answers[request["response_format"]["json_schema"]["name"]])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.away:
            return
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        notes = re.findall(r"^\[(\d+)\] .*?NOTE (\w+): (.*)", request["messages"][-1]["content"], re.MULTILINE)
        said = reply(*({"turns": [int(turn)], "type": kind, "text": text} for turn, kind, text in notes))
        said = self.server.answer(request) or said
        said = self.server.script.pop(0) if self.server.script else said
        message = {"role": "assistant", "content": said}
        if isinstance(said, int):
            self._send(said, {"error": "no"})
        elif self.path == "/api/chat":
            self._send(200, {"message": message, "done": True, "prompt_eval_count": 100, "eval_count": 10})
        elif self.path == "/v1/chat/completions":
            usage = {"prompt_tokens": 100, "completion_tokens": 10}
            self._send(200, {"choices": [{"message": message}], "usage": usage})
        else:
            self._send(404, {"error": "not found"})

    def _send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def reply(*observations):
    return json.dumps({"observations": observations})


class Transcript:
    """Claude Code's. `say` takes turns between the user and the assistant."""

    def __init__(self, claude_folder, cwd):
        self.id, self.cwd, self.turns = str(uuid.uuid4()), str(cwd), 0
        self.path = claude_folder / "projects" / "a-project" / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, *entries):
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(entry) + "\n" for entry in entries)
        return self

    def entry(self, role, content, **more):
        return {"type": role, "cwd": self.cwd, "message": {"role": role, "content": content}} | more

    def say(self, *texts):
        for text in texts:
            role, self.turns = ("user", "assistant")[self.turns % 2], self.turns + 1
            self.add(self.entry(role, text if role == "user" else [{"type": "text", "text": text}]))
        return self

    def chat(self, count):
        return self.say(*(f"Small talk {self.turns + at}." for at in range(count)))
