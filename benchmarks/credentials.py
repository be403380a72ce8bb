"""Both errors of finding credentials: made-up secrets that are missed, and ordinary text that is refused.

The secrets are random values in the forms below. The ordinary notes are the repositories' commit messages and the
paragraphs of their documents. `--show` prints each error.
"""

import random
import string
import time
from collections.abc import Iterator

from benchmarks.corpus import Repository, git, parser, read_text, repositories, table
from moorings_core.credentials import find_credential, redact

_COMMITS, _EACH = 1000, 20
_ALPHANUMERIC, _HEX = string.ascii_letters + string.digits, "0123456789abcdef"
_BASE64, _UPPER = _ALPHANUMERIC + "+/", string.ascii_uppercase + string.digits
PASSWORD_FORMS = r"""DB_PASS={}
export PGPASSWORD='{}'
Server=db;Uid=app;Pwd={};
**Password:** {}
<password>{}</password>
const PASSWORD: &str = "{}";
var password string = "{}"
private static final String DB_PASSWORD = "{}";
"password": "{}",
password: {}
spring.datasource.password={}
:password => '{}'
define('DB_PASSWORD', '{}');
<add key="SmtpPassword" value="{}" />
| password | {} |
The staging password is {}
The password for the admin user is `{}`
I changed the root password to {} today
mysql -u root --password={} shop
docker login --username ci --password {}
postgres://app:{}@db.internal/shop
redis://:{}@cache:6379
client.setPassword("{}")
curl -u deploy:{} https://ci.internal
CREATE USER app WITH PASSWORD '{}';
login: admin / {}""".splitlines()
KEY_FORMS = r"""AccountName=shop;AccountKey={}==;
API_KEY={}
apiKey: "{}"
X-Api-Key: {}
client_secret={}&grant_type=code
SECRET_KEY = '{}'
aws_secret_access_key = {}
Authorization: Bearer {}
Authorization: Basic {}
https://api.internal/v1/items?token={}
https://shop.blob.core.windows.net/a?sv=2024&sig={}
The deploy token is {}
let apiToken: String = "{}"
_authToken={}
JWT_SECRET: {}
Use the API key `{}` for staging""".splitlines()
VENDOR_KEYS = [
    *((prefix, _ALPHANUMERIC, 36) for prefix in ("ghp_", "gho_", "npm_", "rk_live_", "sk_live_", "whsec_", "hvs.")),
    *((prefix, _ALPHANUMERIC, 48) for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "pplx-", "gsk_", "dp.pt.")),
    *(("glpat-", _ALPHANUMERIC, 20), ("AKIA", _UPPER, 16), ("AIza", _ALPHANUMERIC, 35), ("hf_", _ALPHANUMERIC, 34)),
    *(("dop_v1_", _HEX, 64), ("shpat_", _HEX, 32), ("dapi", _HEX, 32), ("lin_api_", _ALPHANUMERIC, 40)),
    *(("pul-", _HEX, 40), ("rubygems_", _HEX, 48), ("xoxb-1234567890-1234567890-", _ALPHANUMERIC, 24)),
]


def secrets(chance: random.Random) -> Iterator[tuple[str, str, str]]:
    """The kind, the text and the secret in it."""

    def value(alphabet: str, length: int) -> str:
        return "".join(chance.choices(alphabet, k=length))

    for _ in range(_EACH):
        for form in PASSWORD_FORMS:
            secret = value(chance.choice([_ALPHANUMERIC, _ALPHANUMERIC + "!#%^*-_"]), chance.randint(12, 24))
            yield "passwords", form.format(secret), secret
        for form in KEY_FORMS:
            secret = value(chance.choice([_ALPHANUMERIC, _HEX, _BASE64]), chance.choice([32, 40, 64]))
            yield "named keys", form.format(secret), secret
        for prefix, alphabet, length in VENDOR_KEYS:
            secret = value(alphabet, length)
            yield "vendors' keys", f"Staging uses {prefix}{secret} for now", secret


def notes(repository: Repository, texts: dict[str, str]) -> set[str]:
    messages = git(repository.top, "log", "-z", f"-{_COMMITS}", "--format=%B").split("\0")
    documents = (text for path, text in texts.items() if path.endswith((".md", ".rst")))
    return {
        each.strip() for each in (*messages, *(p for text in documents for p in text.split("\n\n"))) if each.strip()
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--show", action="store_true")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    found: dict[str, list[tuple[bool, bool]]] = {}
    for kind, text, secret in secrets(random.Random(options.seed)):
        result = bool(find_credential(text)), secret[4:-4] not in redact(text)
        for name in (kind, "all"):
            found.setdefault(name, []).append(result)
        if options.show and not all(result):
            print("missed", result, text)
    rows = [[k, len(v), *(sum(each) / len(v) for each in zip(*v, strict=True))] for k, v in sorted(found.items())]
    table(["secrets", "count", "refused in a memory", "redacted in code"], rows)
    refused, redacted, written, lines, size, seconds = [], [], 0, 0, 0, 0.0
    for repository in repositories(options):
        paths = [repository.top / path for path in git(repository.top, "ls-files", "-z").split("\0")]
        texts = {str(p): text for p in paths if p.is_file() and "\0" not in (text := read_text(p))}
        ordinary = notes(repository, texts)
        refused += [note for note in ordinary if find_credential(note)]
        written += len(ordinary)
        for text in texts.values():
            started = time.process_time()
            after = redact(text).split("\n")
            seconds, size, lines = seconds + time.process_time() - started, size + len(text), lines + len(after)
            redacted += [line for line, new in zip(text.split("\n"), after, strict=True) if line != new and new]
    for each in (*refused, *redacted) if options.show else ():
        print(repr(each.strip()[:150]))
    print(f"\n{len(refused)} of {written} ordinary notes are refused.")
    print(f"{len(redacted)} of {lines} lines in the repositories are redacted, at {size / seconds / 1e6:.0f} MB/s.")


if __name__ == "__main__":
    main()
