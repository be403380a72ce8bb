"""How well a memory's score parts what is related to a query from what is not.

python -m benchmarks.memory_relevance

Each question is asked of all the memories, and is related to its own. Both are model-written and model-labelled.
"""

import tempfile
from pathlib import Path

from benchmarks.corpus import table
from benchmarks.memory_harness import Harness

THRESHOLDS = (0.2, 0.35, 0.5)
PAIRS = [
    ("Use pnpm: the lockfile is pnpm's", "which package manager do we use"),
    ("Refresh tokens rotate on every use, so never cache one", "how is an expired login renewed"),
    ("Money is stored in integer cents, never floats", "how are prices represented"),
    ("Blueprints must be registered before the first request is served", "how are routes registered"),
    ("All timestamps are UTC in the database", "time zone handling"),
    ("Staging deploys on every merge to main", "how do I release to the test environment"),
    ("The payment provider's webhooks can arrive twice, so handlers must be idempotent", "duplicate stripe events"),
    ("Run make reset-dev to wipe the local database", "start from a clean dev setup"),
    ("Thumbnails are made by a background worker, not on upload", "where are images resized"),
    ("Do not log email addresses", "personal data in log output"),
    ("The search index is rebuilt nightly at 02:00", "why are new products not searchable yet"),
    ("Feature flags live in flags.yaml and default to off", "toggle an experiment"),
    ("Migrations must be backwards compatible for one release", "dropping a column safely"),
    ("The CSV export streams rows, because large accounts ran out of memory", "download all records as a spreadsheet"),
    ("Outbound HTTP calls retry three times with exponential backoff", "what happens when a request fails"),
    ("Translations come from Crowdin; never edit the .po files", "add a French string"),
    ("We support the last two versions of Safari", "browser compatibility"),
    ("Passwords are hashed with argon2id", "hash_password"),
    ("The websocket server drops idle connections after 60 seconds", "keepalive ping interval"),
    ("Each tenant has its own Postgres schema", "how is customer data isolated"),
    ("Use tabs in Makefiles and spaces elsewhere", "indentation style"),
    ("The rate limiter allows 100 calls a minute for each API key", "why am I getting 429"),
    ("Invoices are rendered to PDF with WeasyPrint", "InvoiceRenderer"),
    ("The checkout test is flaky when run in parallel", "intermittent CI failure"),
    ("Dark mode colours are CSS variables in theme.css", "change the app's palette"),
    ("Ask Priya before touching the tax rules", "VAT calculation"),
    ("Redis is only a cache and may be flushed at any time", "is it safe to keep state in redis"),
    ("Commits are squashed on merge", "git workflow for pull requests"),
    ("The mobile app pins our TLS certificate", "rotating the SSL cert"),
    ("Deleted users are kept for 30 days and then purged", "account removal"),
    ("Lists are paged by cursor, not by offset", "pagination"),
    ("The parser is recursive and overflows on deep nesting", "stack overflow while parsing"),
    ("Docker images are built for arm64 too", "does the container run on Apple silicon"),
    ("Emails are sent through SES, and captured by Mailpit locally", "test outgoing mail"),
    ("Prefer small functions", "how long should a method be"),
    ("Lunch is on Fridays", "when does the team eat together"),
]


def main() -> None:
    related, unrelated = [], []
    with tempfile.TemporaryDirectory() as scratch, Harness(Path(scratch)) as harness:
        stored = harness.call("memory_store_batch", memories=[{"information": text} for text, _ in PAIRS])["results"]
        harness.fill_vectors()
        for own, (_, question) in zip(stored, PAIRS, strict=True):
            found = harness.call("memory_find", query=question, limit=len(PAIRS), min_score=0)["results"]
            scores = {each["id"]: each["score"] for each in found}
            related.append(scores.pop(own["id"], 0.0))
            unrelated.append(list(scores.values()))
    rows = [
        [
            least,
            f"{sum(score >= least for score in related)} of {len(PAIRS)}",
            f"{sum(score >= least for scores in unrelated for score in scores)} of {len(PAIRS) * (len(PAIRS) - 1):,}",
        ]
        for least in THRESHOLDS
    ]
    table(["least score", "related memories that reach it", "unrelated ones that do"], rows)


if __name__ == "__main__":
    main()
