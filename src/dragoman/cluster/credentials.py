"""One file by which members know each other: an authority's certificate, and a certificate and key from it.

The authority's own key is thrown away, so nobody can join who has not been given the file.
"""

import os
import re
import ssl
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dragoman.errors import InputError, SettingsError

# Every member has this name, whatever its address.
MEMBER = "member.dragoman.invalid"

_YEARS = 20
_BLOCK = re.compile(rb"-----BEGIN ([A-Z ]+)-----.*?-----END \1-----", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Credentials:
    file: Path
    key: bytes = field(repr=False)
    certificate: bytes = field(repr=False)
    authority: bytes = field(repr=False)

    def context(self, *, serving: bool) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if serving else ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=self.authority.decode())
        context.load_cert_chain(self.file)
        return context


def read(file: Path) -> Credentials:
    try:
        blocks = [found[0].replace(b"\r", b"") + b"\n" for found in _BLOCK.finditer(file.read_bytes())]
        credentials = Credentials(file, *blocks)
        credentials.context(serving=True)
    except (ssl.SSLError, TypeError, ValueError):
        raise SettingsError(f"{file} is not as `dragoman cluster init` wrote it; copy it again") from None
    except OSError as error:
        raise SettingsError(f"cannot read the credentials in {file}: {error.strerror}") from None
    return credentials


def create(file: Path) -> None:
    """Write new credentials that only their owner can read. Replacing any would split the cluster."""
    content = _issue()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as opened:
            opened.write(content)
    except FileExistsError:
        raise InputError(f"{file} exists; to replace it, remove it first, and restart every member") from None
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None


def _issue() -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def certificate(name: str, public: ec.EllipticCurvePublicKey, *extensions: x509.ExtensionType) -> bytes:
        issuer, subject = (
            x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, each)]) for each in ("Dragoman", name)
        )
        # A day early, for machines whose clocks are behind.
        valid = now - timedelta(days=1), now + timedelta(days=365 * _YEARS)
        builder = x509.CertificateBuilder(issuer, subject, public, x509.random_serial_number(), *valid)
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return builder.sign(signer, hashes.SHA256()).public_bytes(pem)

    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    signs = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    return (
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate(MEMBER, key.public_key(), uses, x509.SubjectAlternativeName([x509.DNSName(MEMBER)]))
        + certificate("Dragoman", signer.public_key(), x509.BasicConstraints(True, 0), signs)
    )
