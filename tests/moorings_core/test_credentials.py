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


def test_secret_files():
    assert all(map(is_secret_file, [".env", ".ENV.local", "server.pem", "id_ed25519"]))
    assert not any(map(is_secret_file, [".env.example", "environment.py", "keys.go", "credentials.py"]))
