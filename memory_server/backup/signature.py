"""Detached Ed25519 signatures in OpenSSH's SSHSIG format, which `ssh-keygen -Y` also makes and verifies."""

import base64
import hashlib
import io
import textwrap
from pathlib import Path
from typing import IO

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_private_key, load_ssh_public_key

from moorings_core.errors import MooringsError
from moorings_core.text import read_text

NAMESPACE = b"moorings-backup"
"""Part of what is signed, so that the same key's signature on a commit or a release cannot pass for one of these."""
_MAGIC, _VERSION, _ALGORITHM, _HASH = b"SSHSIG", (1).to_bytes(4), b"ssh-ed25519", "sha512"
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_SIGNATURE_BYTES = 64
_MAKE_ONE = "`ssh-keygen -t ed25519 -N '' -f backup_key` makes a pair."


def signing_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = load_ssh_private_key(read_text(path).encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise MooringsError(f"{path} is not an OpenSSH Ed25519 private key without a passphrase. {_MAKE_ONE}")
    return key


def sign(content: IO[bytes], key: Ed25519PrivateKey) -> bytes:
    blob = _blob(key.public_key(), key.sign(_message(content)))
    return "\n".join([_BEGIN, *textwrap.wrap(base64.b64encode(blob).decode(), 70), _END, ""]).encode()


def verify(content: IO[bytes], signature_file: Path, key_file: Path) -> None:
    key = _public_key(key_file)
    try:
        blob = base64.b64decode(read_text(signature_file).replace(_BEGIN, "").replace(_END, ""))
    except ValueError:
        raise MooringsError(f"{signature_file} is not an SSH signature.") from None
    signature = blob[-_SIGNATURE_BYTES:]
    if blob != _blob(key, signature):
        raise MooringsError(f"{signature_file} is not a signature of a backup by the key in {key_file}.")
    try:
        key.verify(signature, _message(content))
    except InvalidSignature:
        raise MooringsError("Its signature does not match: it has changed since it was signed.") from None


def _public_key(path: Path) -> Ed25519PublicKey:
    try:
        key = load_ssh_public_key(read_text(path).strip().encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise MooringsError(f"{path} is not an OpenSSH Ed25519 public key, such as backup_key.pub.")
    return key


def _message(content: IO[bytes]) -> bytes:
    digest = hashlib.new(_HASH)
    content.seek(0)
    while block := content.read(io.DEFAULT_BUFFER_SIZE):
        digest.update(block)
    return _MAGIC + _strings(NAMESPACE, b"", _HASH.encode(), digest.digest())


def _blob(key: Ed25519PublicKey, signature: bytes) -> bytes:
    public, signed = _strings(_ALGORITHM, key.public_bytes_raw()), _strings(_ALGORITHM, signature)
    return _MAGIC + _VERSION + _strings(public, NAMESPACE, b"", _HASH.encode(), signed)


def _strings(*values: bytes) -> bytes:
    return b"".join(len(value).to_bytes(4) + value for value in values)
