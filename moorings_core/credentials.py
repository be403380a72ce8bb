"""Finding credentials, so that they reach neither the index nor a memory. Prose about passwords is left alone."""

import re
from collections.abc import Iterator
from fnmatch import translate
from typing import NamedTuple

REDACTED = "[REDACTED]"

_SECRET_FILES = re.compile(
    "|".join(
        map(
            translate,
            """.env .env.* *.env .envrc *.pem *.key *.p12 *.pfx *.p8 *.ppk *.jks *.keystore *.kdbx id_rsa id_dsa
            id_ecdsa id_ed25519 .netrc _netrc .pgpass .npmrc .pypirc .htpasswd .git-credentials credentials
            credentials.json *.tfstate *.tfstate.backup""".split(),  # noqa: SIM905
        )
    ),
    re.IGNORECASE,
)
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")

# Each pattern starts with a literal, which the regex engine finds at the speed of memchr.
_FORMATS = [
    (kind, re.compile(rf"{prefix}(?<![A-Za-z0-9]{prefix}){rest}"))
    for kind, prefix, rest in [
        ("an AWS access key", "AKIA", r"[A-Z0-9]{16}\b"),
        ("an AWS access key", "ASIA", r"[A-Z0-9]{16}\b"),
        ("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{30,}"),
        ("a GitHub token", "github_pat_", r"\w{40,}"),
        ("a GitLab token", "glpat-", r"[\w-]{20,}"),
        ("a Slack token", "xox", r"[abeprs]-[A-Za-z0-9-]{10,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/", r"T\w+/B\w+/\w{20,}"),
        ("an API key", "sk-", r"(?=[\w-]{0,60}\d)(?:(?:ant|proj|svcacct)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
        ("a Stripe key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
        ("a Google API key", "AIza", r"[\w-]{35}"),
        ("an npm token", "npm_", r"[A-Za-z0-9]{36}"),
        ("a PyPI token", "pypi-AgE", r"[\w-]{50,}"),
        ("a Hugging Face token", "hf_", r"[A-Za-z0-9]{34}\b"),
        ("a SendGrid key", r"SG\.", r"[\w-]{22}\.[\w-]{43}"),
        ("an age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58}"),
        ("a JSON web token", "eyJ", r"(?<![_-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}"),
    ]
]
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=[^-]{0,200}?[A-Za-z0-9+/]{16}|\s*Proc-Type)"
    r"(?:(?:(?!-----).){0,20000}+-----END [A-Z ]{0,40}-----|[A-Za-z0-9+/=\s\\]*+)",
    re.DOTALL,
)
_URL_PASSWORD = re.compile(r"://[^\s/:@'\"]{0,100}:([^\s/@'\"]{3,200})@")
_BEARER = re.compile(r"Bearer ([\w.~+/=-]{20,})")
_ASSIGNMENTS = [
    re.compile(
        keyword + r"(?:[_-]?(?:key|base|access[_-]?key))?['\"]?\]?[ \t]{0,20}(?:: ?\w{1,10} ?=|:=|=>|[:=])[ \t]{0,20}"
        r"(?:['\"`](?P<quoted>[^\s'\"`]{6,500})['\"`]|(?P<bare>[\w+/=!@#%^*~-]{6,500}+)(?![(\[]|\.\w))"
    )
    for keyword in ("pass(?:word|wd|phrase)", "secret", "token", "api[_-]?key", "access[_-]?key", "private[_-]?key")
]
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_PLACEHOLDER = re.compile(
    r"^[$<{%(\[/~.]|[{<]|://|\.\.\.|xxx|\*\*\*|example|your|change.?me|placeholder|redacted|dummy", re.IGNORECASE
)
_NAME_LIKE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|(?:[A-Za-z]{1,40}+\d{0,3}+[_./:-]++)+[A-Za-z]++\d{0,3}")
"""`DB_PASSWORD_2` or `oauth2_token` names a secret, and is not one."""
_LONG_SECRET = 20
"""From here on, a quoted run of letters in both cases is more likely a secret than a word."""


class Credential(NamedTuple):
    kind: str
    start: int
    end: int


def is_secret_file(name: str) -> bool:
    return bool(_SECRET_FILES.match(name)) and not name.lower().endswith(_TEMPLATE_ENDINGS)


def find_credential(text: str) -> str | None:
    """What kind of credential the text holds, if any: "a GitHub token"."""
    return next((found.kind for found in _find(text)), None)


def redact(text: str) -> str:
    """Replace each credential, keeping every line where it was."""
    pieces: list[str] = []
    done = 0
    for found in sorted(_find(text), key=lambda found: (found.start, -found.end)):
        if found.end > done:
            start = max(found.start, done)
            pieces += text[done:start], REDACTED, "\n" * text.count("\n", start, found.end)
            done = found.end
    return "".join([*pieces, text[done:]])


def _find(text: str) -> Iterator[Credential]:
    for kind, pattern in [("a private key", _PRIVATE_KEY), *_FORMATS]:
        for match in pattern.finditer(text):
            yield Credential(kind, *match.span())
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.search(match[1]) and match[1].lower() not in ("pass", "password", "secret", "token"):
            yield Credential("a password in a URL", *match.span(1))
    for match in _BEARER.finditer(text):
        if _looks_secret(match[1], quoted=False):
            yield Credential("a bearer token", *match.span(1))
    lowered = text.lower()
    if len(lowered) != len(text):  # a few letters grow when lowered, which would shift every position after them
        lowered = text.translate(_ASCII_LOWER)
    for pattern in _ASSIGNMENTS:
        for match in pattern.finditer(lowered):
            start, end = match.span("quoted" if match["quoted"] else "bare")
            if _looks_secret(text[start:end], quoted=bool(match["quoted"])):
                yield Credential("a password or key", start, end)


def _looks_secret(value: str, *, quoted: bool) -> bool:
    if _PLACEHOLDER.search(value) or _NAME_LIKE.fullmatch(value):
        return False
    has_letter, has_digit = any(map(str.isalpha, value)), any(map(str.isdigit, value))
    mixed_case = value != value.lower() and value != value.upper()
    return has_letter and (has_digit or (quoted and mixed_case and len(value) >= _LONG_SECRET))
