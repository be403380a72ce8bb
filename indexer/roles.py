"""What a file is for, as far as its path tells."""

import re
from functools import lru_cache

from moorings_core.languages import CONFIG, PROSE

ROLES = ("secondary", "test", "example", "prose", "config")
_PATTERNS = {
    "test": re.compile(
        r"(?i:(^|/)([\w.-]*[_.-])?(tests?|specs?|__tests__|__mocks__|testdata|fixtures?|e2e|test[_-]?suite)/)"
        r"|(?i:(^|/)(test_[^/]*|conftest\.py|tests?\.\w+|test-[^/]*)$|[_.-](tests?|spec)\.\w+$)"
        r"|^testing/|[a-z0-9](Tests?|Spec|Suite|TestCase)\.(java|kt|scala|cs|php|swift|groovy)$|[a-z]Tests?/"
    ),
    "example": re.compile(r"(^|/)_?(examples?|samples?|demos?|bench(es|marks?)?|docs?(_src)?)/", re.IGNORECASE),
    "secondary": re.compile(
        r"(^|/)(vendor(ed)?|third[_-]?party|node_modules|dist|deprecated|legacy|_?compat)/"
        r"|\.min\.\w+$|\.d\.ts$|\.pyi$|[.-]lock(\.\w+)?$|\.sum$|\.map$|\.snap$|\.svg$|\.pot?$",
        re.IGNORECASE,
    ),
}


@lru_cache(maxsize=1 << 15)
def roles_of(path: str, language: str) -> frozenset[str]:
    """Any of test, example, secondary (vendored, built or superseded), prose and config. None for plain source."""
    roles = {role for role, pattern in _PATTERNS.items() if pattern.search(path)}
    if language in PROSE or language == "text":
        return frozenset(roles - {"example"} | {"prose"})
    return frozenset(roles | {"config"} if language in CONFIG else roles)


def main_role(path: str, language: str) -> str:
    """The one of its roles that says the most. Empty for plain source."""
    roles = roles_of(path, language)
    return next((role for role in ROLES if role in roles), "")
