"""Finding credentials, so that they reach neither the index nor a memory. Prose about passwords is left alone."""

import re
from collections.abc import Iterator
from fnmatch import translate
from itertools import chain
from typing import NamedTuple

from moorings_core.vendor_keys import vendor_keys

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
        ("a Moorings token", "moorings_", r"(?:relay_)?[0-9a-f]{48,}"),
        ("a GitLab token", "glpat-", r"[\w-]{20,}"),
        ("a Slack token", "xox", r"[abeprs]-[A-Za-z0-9-]{10,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/", r"T\w+/B\w+/\w{20,}"),
        ("an API key", "sk-", r"(?=[\w-]{0,60}\d)(?:(?:ant|proj|svcacct)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
        ("a Stripe key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
        ("a Stripe key", "rk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
        ("a Discord webhook", "com/api/webhooks/", r"\d+/[\w-]{40,}"),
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
_LOGINS = [
    re.compile(r"curl [^\n]{0,200}?(?:-u|--user) ['\"]?[\w.@-]{1,60}:([^\s'\"]{6,200})"),
    re.compile(r"(?:ogin|reds|redentials)\W{1,4}[\w.@-]{1,60} ?/ ?([^\s'\"`/]{6,200}+)(?!/)"),
]
"""A name and a password together."""
_HEADERS = [re.compile(scheme + r" ([\w.~+/=-]{16,})") for scheme in ("Bearer", "Basic", "Token")]
_PREFIXED = re.compile(r"[_.:-]([A-Za-z0-9]{24,}+[\w-]*+)")
"""The random part of a key in the usual shape: `dop_v1_…`, `hvs.…`."""
_VENDOR = re.compile(r"(?<![\w./+=-])(?:[a-zA-Z][a-zA-Z0-9]{1,11}[_.-]){1,3}\Z")
_PUBLIC = re.compile(r"(?:sha\d*|md5|h1|pk|pub|hash|commit|rev|ref|id|[A-Z][a-z]+\d*)[_.-]")
"""Prefixes of digests and of what is meant to be seen."""
_KEYWORDS = ("pass(?:word|wd|phrase)?", "pwd", "pw", "secret", "token", "key", "auth", "credentials?", "sig(?:nature)?")
_ASSIGNED = (
    r"(?P<more>(?:[_-]?(?:key|base|value|string|prod|production|staging|live|\d))*+)(?:(?P<assigned>"
    r"[*_`'\"\]]{0,3}+[ \t]{0,20}+(?::[ \t]?[&\w' .<>\[\]?]{1,20}?=|string[ \t]?=|:=|=>|[:=>|]|(?<=['\"]),|\()"
    r"(?:\*\*|__)?)|['\"][ \t]value=|[*`'\"]{0,2}[ \t](?:(?:for|of|on|to)(?: [\w@.-]{1,40}){1,4}?(?::| is)"
    r"|is(?: now)?:?|was|to|(?=[ \t])|(?<=[ \t])))[ \t]{0,20}+"
    r"(?:b?(?P<mark>['\"`])(?P<quoted>[^\s'\"`]{6,500}+)(?P=mark)"
    r"|(?P<bare>[\w+/=!@#%^*~$?-]{6,500}+(?:\.[\w+/=-]{4,500}+){0,3}+)(?![(\[]|\.\w|::))"
)
_ASSIGNMENTS = [re.compile(f"(?P<keyword>{keyword})(?![a-z]{{5}}){_ASSIGNED}") for keyword in _KEYWORDS]
_SECRET_KEY = re.compile(
    r"(?:api|access|private|secret|account|auth|app|client|master|signing|encryption|shared|license|consumer"
    r"|subscription|service|storage|admin|deploy|hmac|jwt|session)[ _-]?\Z"
)
"""Most keys are no secrets, so any other needs a long random value."""
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_PLACEHOLDER = re.compile(
    r"^[$<{(\[~.]|^%(?:\w+%|\(|[sd]\b)|^/\*|^/\w*+/[a-z]{3}|[{<]|://|\.\.\.|xxxx|^xxx|\*\*\*|example|your|change.?me|placeholder|redacted|dummy",
    re.IGNORECASE,
)
_NAME_LIKE = re.compile(
    r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|_*+(?:(?:[A-Z]?[a-z]{1,20}+|[A-Z]{1,9}+(?![a-z])){1,4}+\d{0,3}+[_./:-]++)+"
    r"(?:(?:[A-Z]?[a-z]++|[A-Z]++){1,4}+\d{0,3}|\d{1,3})"
)
"""`DB_PASSWORD_2` or `oauth2_token` names a secret, and is not one."""
_TERM = re.compile(
    r"(?:(?:argon2(?:id|i|d)?|oauth[12]a?|1password|(?:sha|md|hs|rs|es|ps|aes|rsa|base|utf|pkcs|pbkdf|tls|ed|curve|x"
    r"|chacha|poly|blake|auth|fido|ipv|http|u?int|float|s|ec|k|iso|rfc|python)-?\d+[a-z]?|[a-z]{0,20}+(?=[_/+-]|$)"
    r"|\d{1,4}+(?:-?[a-z]{1,10}+)?(?=[_/+-]|$)|v\d[\d.]*)(?:[_/+-]|$)){1,6}",
    re.IGNORECASE,
)
"""Algorithms, products and amounts: what people write of a password, and not as one."""
_VARIABLE = re.compile(r"_?(?:[A-Z]{0,6}[a-z]{2,}+[_-]?|To|Of|By|In|On|Or|Is|As|At){2,}[A-Z]{0,5}\$?\d{0,2}")
_CAPITALS_WITHIN = re.compile(r"[a-z][A-Z]")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_LONG_SECRET = 20
"""From here on, a run of letters and digits that makes no words is a secret wherever a keyword is near."""


class Credential(NamedTuple):
    """A secret that was found in a text."""

    kind: str
    start: int
    end: int


def is_secret_file(name: str) -> bool:
    return bool(_SECRET_FILES.match(name)) and not name.lower().endswith(_TEMPLATE_ENDINGS)


def find_credential(text: str) -> str | None:
    """What kind of credential the text holds, if any: "a GitHub token"."""
    return next((found.kind for found in chain(_find(text), _find_vendor_keys(text))), None)


def redact(text: str, *, thorough: bool = False) -> str:
    """Replace each credential, keeping every line where it was. What may become a memory gets `thorough`."""
    pieces: list[str] = []
    done = 0
    every = chain(_find(text), _find_vendor_keys(text) if thorough else ())
    for found in sorted(every, key=lambda found: (found.start, -found.end)):
        if found.end > done:
            start = max(found.start, done)
            pieces += text[done:start], REDACTED, "\n" * text.count("\n", start, found.end)
            done = found.end
    return "".join([*pieces, text[done:]])


def _find_vendor_keys(text: str) -> Iterator[Credential]:
    for rule, key in vendor_keys(text):
        if not _PLACEHOLDER.search(key):
            yield from (Credential(f"a key ({rule})", *match.span()) for match in re.finditer(re.escape(key), text))


def _find(text: str) -> Iterator[Credential]:
    for kind, pattern in [("a private key", _PRIVATE_KEY), *_FORMATS]:
        for match in pattern.finditer(text):
            yield Credential(kind, *match.span())
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.search(match[1]) and match[1].lower() not in ("pass", "password", "secret", "token"):
            yield Credential("a password in a URL", *match.span(1))
    for match in (match for pattern in _LOGINS for match in pattern.finditer(text)):
        if _is_password(match[1]) and not (_PLACEHOLDER.search(match[1]) or _NAME_LIKE.fullmatch(match[1])):
            yield Credential("a password", *match.span(1))
    for match in (match for pattern in _HEADERS for match in pattern.finditer(text)):
        if _is_random(match[1]) and not _PLACEHOLDER.search(match[1]):
            yield Credential("a bearer token", *match.span(1))
    for match in _PREFIXED.finditer(text):
        prefix = _VENDOR.search(text, max(match.start(1) - 40, 0), match.start(1))
        if prefix and not _PUBLIC.match(prefix[0]) and _is_vendor_key(prefix[0], match[1]):
            yield Credential("an API key", prefix.start(), match.end())
    lowered = text.lower()
    if len(lowered) != len(text):  # a few letters grow when lowered, which would shift every position after them
        lowered = text.translate(_ASCII_LOWER)
    for pattern in _ASSIGNMENTS:
        for match in pattern.finditer(lowered):
            start, end = match.span("quoted" if match["quoted"] else "bare")
            if _is_secret(match, text[start:end]):
                yield Credential("a password or key", start, end)


def _is_secret(match: re.Match[str], value: str) -> bool:
    """`match` is one of _ASSIGNMENTS, in the lower-cased text."""
    keyword, before = match["keyword"], match.string[max(match.start() - 14, 0) : match.start()]
    if _PLACEHOLDER.search(value) or _NAME_LIKE.fullmatch(value):
        return False
    is_password = keyword.startswith(("passw", "passp")) or (keyword[0] == "p" and not before[-1:].isalpha())
    is_named = is_password or keyword in ("secret", "token") or (keyword == "key" and bool(_SECRET_KEY.search(before)))
    if _is_random(value) and len(value) >= (_LONG_SECRET - 8 if is_named else _LONG_SECRET):
        is_digest = value.islower() and all(each in "0123456789abcdef-" for each in value)
        return (
            is_named
            or keyword == "sig"
            or not (is_digest or before.endswith(("public", "public_", "public ", "pub", "cache_")))
        )
    is_code = not match["quoted"] and ("." in value or (match["assigned"] and match["assigned"][-1] in "(,>|"))
    is_variable = not (match["quoted"] or is_password) and _VARIABLE.fullmatch(value)
    if not is_named or is_code or is_variable or not (match["assigned"] or is_password):
        return False
    return _is_password(value)


def _is_password(value: str) -> bool:
    if any(map(str.isdigit, value)):
        return any(map(str.isalpha, value)) and not _TERM.fullmatch(value)
    return len(_CAPITALS_WITHIN.findall(value)) > 1 and not _VARIABLE.fullmatch(value)


def _is_vendor_key(prefix: str, value: str) -> bool:
    is_hex = all(each in "0123456789abcdef" for each in value)
    return _is_random(value) and not _PLACEHOLDER.search(value) and (prefix[-1] == "_" or not is_hex)


def _is_random(value: str) -> bool:
    """Whether it mixes kinds of characters, and much of it makes no words."""
    kinds = sum(any(map(test, value)) for test in (str.islower, str.isupper, str.isdigit))
    if kinds < 2 or (_TERM.fullmatch(value) and any(map(str.isdigit, value))):
        return False
    in_words = sum(map(len, _WORD.findall(value)))
    return in_words < len(value) * (0.7 if kinds == 3 else 0.55)
