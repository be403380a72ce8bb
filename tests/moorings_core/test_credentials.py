import pytest

from moorings_core.credentials import find_credential, is_secret_file, redact

SECRET = "q7Zp" * 9


@pytest.mark.parametrize(
    "template",
    [
        "token ghp_{}",
        'DB_PASSWORD = "{}"',
        "api-key: {}",
        '{{"clientSecret": "{}"}}',
        "DB_PASS={}",
        "Server=db;Pwd={};",
        "AccountName=shop;AccountKey={}==;",
        "**Password:** {}",
        "<password>{}</password>",
        'const PASSWORD: &str = "{}";',
        "rk_live_{}",
        "The staging password is {}",
        "İstanbul password={}",
        "postgres://app:{}@db/shop",
        "Authorization: Bearer {}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\nAAAA\n-----END RSA PRIVATE KEY-----\nafter",
    ],
)
def test_credentials_are_redacted_in_place(template):
    text = template.format(SECRET)
    assert find_credential(text)
    assert SECRET[:8] not in redact(text)
    assert redact(text).count("\n") == text.count("\n")
    assert find_credential(redact(text)) is None


@pytest.mark.parametrize(
    "text",
    [
        "The password is rotated every 90 days; ask for the token in the vault.",
        "password: required",
        "Hash for the password: argon2id",
        "Auth token: OAuth2 only",
        "DB password: 1Password, item staging-db",
        "The secret: AES-256-GCM, and the token: RS256",
        "Password: 12characters at least",
        "The API key is in vault/prod/stripe2",
        "The password is base64-encoded; the token is valid 3600s",
        "cancelToken: defaultToConfig2,",
        "The tests pass: python3.12",
        'password = os.environ["DB_PASSWORD"]',
        "token = base64.encode(value)",
        "secret = sha256(seed)",
        "API_KEY=${API_KEY_2}",
        "token = oauth2_token",
        "postgres://user:password@localhost/db",
        "commit 258d68b6ff5e2244386540f48b48bab90d6ab827 fixed task-12345678901234567890123",
    ],
)
def test_prose_and_references_are_left_alone(text):
    assert redact(text) == text
    assert find_credential(text) is None


def test_a_memory_is_also_checked_against_vendors_formats():
    text = "Staging uses dapi" + "7f3a91c4e8b2d6054a7f3a91c4e8b2d6"
    assert "databricks" in find_credential(text)
    assert redact(text, thorough=True) == "Staging uses [REDACTED]"


@pytest.mark.parametrize("piece", ["key ", "pass_", "a_", "password: ", "token is ", "curl ", "aB1"])
def test_a_long_repetitive_text_is_read_to_its_end(piece):
    assert redact(piece * 20_000 + f"\npassword={SECRET}").endswith("[REDACTED]")


def test_secret_files():
    assert all(map(is_secret_file, [".env", ".ENV.local", "server.pem", "id_ed25519"]))
    assert not any(map(is_secret_file, [".env.example", "environment.py", "keys.go", "credentials.py"]))
