"""Optional encryption of the files in a folder or a bucket: AES-256-GCM, keyed by scrypt from a passphrase."""

import hashlib
import secrets
from collections.abc import Callable

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from memory_server.sync.bundles import FORMAT, MOST_BYTES
from moorings_core.errors import MooringsError

HEADER = "moorings.json"
"""Says whether the files beside it are encrypted, and with which salt."""
MOST_FILE_BYTES = MOST_BYTES + 64
_NONCE_BYTES = 12
_SCRYPT_COST = 2**17
"""OWASP's least for scrypt. It takes 128 MB for a moment, once in a process."""


class Seal:
    """Names, encrypts and decrypts files. Made without a header, it leaves them plain."""

    def __init__(self, header: Callable[[Callable[[], bytes]], bytes] | None = None, passphrase: str = "") -> None:
        """`header` gives the place's header, after writing the one that its argument makes if there is none."""
        self._header, self._passphrase = header, passphrase
        self._seen: bytes | None = None
        self._cipher: AESGCM | None = None
        self._naming_key = b""

    def open(self) -> bool:
        """Read the header. True if it is not the one that was last read, as when the place has been emptied."""
        if self._header is None or (header := self._header(self._new_header)) == self._seen:
            return False
        try:
            fields = orjson.loads(header)
            salt, check, version = bytes.fromhex(fields.get("salt", "")), fields.get("check"), int(fields["format"])
        except (ValueError, TypeError, KeyError, AttributeError):
            raise MooringsError(
                f"{HEADER} at MOORINGS_SYNC_URL is damaged. Delete all that is there; it is sent again."
            ) from None
        if version > FORMAT:
            raise MooringsError(f"The files at MOORINGS_SYNC_URL are of format {version}. Upgrade Moorings here.")
        if salt and not self._passphrase:
            raise MooringsError("The files at MOORINGS_SYNC_URL are encrypted. Set MOORINGS_SYNC_PASSPHRASE.")
        if self._passphrase and not salt:
            raise MooringsError(
                "MOORINGS_SYNC_PASSPHRASE is set, but the files at MOORINGS_SYNC_URL are not encrypted. "
                "Give every machine the passphrase and a new, empty address."
            )
        if salt and self._derive(salt) != check:
            raise MooringsError("MOORINGS_SYNC_PASSPHRASE does not open the files at MOORINGS_SYNC_URL.")
        self._seen = header
        return True

    def digest(self, data: bytes) -> str:
        """Keyed, so that a name does not confirm a guess at the content."""
        return hashlib.blake2b(data, digest_size=8, key=self._naming_key).hexdigest()

    def sealed(self, name: str, data: bytes) -> bytes:
        if self._cipher is None:
            return data
        return (nonce := secrets.token_bytes(_NONCE_BYTES)) + self._cipher.encrypt(nonce, data, name.encode())

    def opened(self, name: str, data: bytes) -> bytes:
        if not 0 < len(data) <= MOST_FILE_BYTES:
            raise MooringsError(f"It is empty, or over the limit of {MOST_BYTES >> 20} MB.")
        try:
            return (
                self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], name.encode()) if self._cipher else data
            )
        except (InvalidTag, ValueError):
            raise MooringsError("It is damaged, or was written under another key.") from None

    def _new_header(self) -> bytes:
        salt = secrets.token_bytes(16)
        keyed = {"salt": salt.hex(), "check": self._derive(salt)} if self._passphrase else {}
        return orjson.dumps({"format": FORMAT, "id": secrets.token_hex(8)} | keyed)

    def _derive(self, salt: bytes) -> str:
        """Take on the keys for this salt. Returns what tells them from a wrong passphrase's."""
        key = Scrypt(salt, 64, _SCRYPT_COST, 8, 1).derive(self._passphrase.encode())
        self._cipher, self._naming_key = AESGCM(key[:32]), key[32:]
        return self.digest(HEADER.encode())
