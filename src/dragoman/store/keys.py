"""Keys. Only a key's SHA-256 is kept: a random key is too long to guess, so the hash need not be slow."""

import hashlib
import re
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, fields

from sqlalchemy import bindparam, or_, select, update

from dragoman.errors import InputError, StoreError
from dragoman.store import schema, talks
from dragoman.store.database import Database
from dragoman.store.tenants import add_tenant

_TENANT = re.compile(r"\w[\w.@+ -]{0,63}(?<! )")
# It must fit in a header, and in one piece of a path.
_SECRET = re.compile(r"(?:(?![/?#%])[!-~]){8,256}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    """A key without its secret.

    `rate` is in requests a minute, `priority` is the highest allowed, and `profile` is its default one.
    """

    id: str
    tenant: str
    rate: int | None
    priority: int
    admin: bool
    profile: str | None = None
    created: float
    revoked: float | None = None


_KEYS = select(*(schema.keys.c[field.name] for field in fields(Key)))
_BY_HASH = _KEYS.where(schema.keys.c.hash == bindparam("hash"))


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        tenant: str,
        secret: str | None = None,
        *,
        rate: int | None = None,
        priority: int = 10,
        admin: bool = False,
        profile: str | None = None,
    ) -> tuple[Key, str]:
        """A new key and its secret, which cannot be had again. A tenant exists from its first key."""
        if not _TENANT.fullmatch(tenant):
            raise InputError("a tenant's name is up to 64 letters, digits, spaces and marks from . @ + _ -")
        if secret is not None and not _SECRET.fullmatch(secret):
            raise InputError("a key is 8 to 256 ASCII characters, with no space and none of / ? # %")
        secret = secret or f"dgm_{secrets.token_hex(24)}"
        key = Key(
            id=secrets.token_hex(5),
            tenant=tenant,
            rate=rate,
            priority=priority,
            admin=admin,
            profile=profile,
            created=time.time(),
        )
        with self._database.writing() as connection:
            if same := connection.execute(_BY_HASH, {"hash": _hash(secret)}).first():
                fate = "was revoked" if same.revoked else "exists already"
                raise InputError(f"that key {fate}, as {same.id}")
            add_tenant(connection, tenant)
            connection.execute(schema.keys.insert(), {**asdict(key), "hash": _hash(secret)})
        return key, secret

    def find(self, secret: str) -> Key | None:
        with self._database.reading() as connection:
            row = connection.execute(_BY_HASH, {"hash": _hash(secret)}).first()
        return Key(**row._mapping) if row else None

    def all(self) -> list[Key]:
        return [Key(**row._mapping) for row in self._database.rows(_KEYS.order_by(schema.keys.c.created))]

    def ever_made(self) -> bool:
        """Whether there is any key. A revoked one counts, so revoking the last does not open the server."""
        return bool(self._database.rows(_KEYS.limit(1)))

    def revoke(self, id_or_secret: str) -> Key:
        """Its talks end with it, and their words are deleted."""
        keys = schema.keys.c
        named = or_(keys.id == ascii(id_or_secret)[1:-1], keys.hash == _hash(id_or_secret))
        with self._database.writing(freeing=True) as connection:
            connection.execute(
                update(schema.keys).where(named, keys.revoked.is_(None)).values(revoked=time.time())
            )
            if row := connection.execute(_KEYS.where(named)).first():
                talks.end_with_key(connection, row.tenant, row.id)
        if row is None:
            raise InputError("there is no such key; give the key itself, or its id from `dragoman keys list`")
        with suppress(StoreError):  # It is revoked all the same, and a server's sweep does the rest.
            for _ in talks.purge(self._database):
                pass
            self._database.scrub()
        return Key(**row._mapping)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
