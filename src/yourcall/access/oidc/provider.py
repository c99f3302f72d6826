"""Talking to the provider: discovery, its token and userinfo endpoints, and checking ID tokens.

Tokens are checked by the real time, which is the provider's too. No message repeats one.
"""

import asyncio
import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from hmac import compare_digest
from typing import TypeVar
from urllib.parse import quote_plus, urlencode

import httpx2
import jwt
import msgspec

from yourcall.model.errors import Unauthorized, Unavailable
from yourcall.model.values import Json
from yourcall.settings.paths import LOOPBACK
from yourcall.settings.sign_in import GOOGLE, Oidc, is_private_channel

T = TypeVar("T")
_TIMEOUT_SECONDS = 10
_CACHE_SECONDS = 3600
_LEEWAY_SECONDS = 60  # between two machines' clocks
_MAX_REPLY_BYTES = 2**20
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA"]
_USUAL_SCOPES = ("openid", "profile", "email", "offline_access")
_WHY_INVALID: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "oidc_expired",
    jwt.ImmatureSignatureError: "oidc_expired",
    jwt.InvalidAudienceError: "oidc_audience",
    jwt.InvalidIssuerError: "oidc_issuer",
}


class GrantRefused(Unauthorized):
    """The provider says that the code or the refresh token is no longer good."""


class Metadata(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    scopes_supported: list[str] | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class Tokens(msgspec.Struct):
    access_token: str
    id_token: str | None = None
    refresh_token: str | None = None


class _Problem(msgspec.Struct):
    error: str = ""


class _Keys(msgspec.Struct):
    keys: list[Json]


class Provider:
    """Its methods raise `Unavailable` if it is down or set up wrongly."""

    def __init__(self, settings: Oidc, http: httpx2.AsyncClient) -> None:
        self.settings = settings
        self._http = http
        self._metadata: Metadata | None = None
        self._keys: list[Json] = []
        self._fetched_at = 0.0

    async def metadata(self, *, fresh: bool = False) -> Metadata:
        if fresh or not self._metadata or time.monotonic() > self._fetched_at + _CACHE_SECONDS:
            issuer = self.settings.issuer_id
            found = await self._fetch(Metadata, f"{issuer}/.well-known/openid-configuration")
            if found.issuer.rstrip("/") != issuer:
                raise _misconfigured(f"it calls itself {found.issuer[:200]!r}, not {issuer!r}")
            if not is_private_channel(found.authorization_endpoint):
                raise _misconfigured("its sign-in page is not at an https address")
            self._metadata = found
            self._keys = []
            self._fetched_at = time.monotonic()
        return self._metadata

    async def authorization_url(
        self, redirect_uri: str, state: str, nonce: str, verifier: str
    ) -> str:
        """It is asked first, so that nobody is sent to a provider that is down."""
        metadata = await self.metadata(fresh=True)
        scopes = self.settings.scopes or self._usual_scopes(metadata)
        challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).rstrip(b"=").decode()
        parameters = self._for_refresh_token(scopes) | self.settings.parameters
        parameters |= {
            "response_type": "code",
            "client_id": self.settings.client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(dict.fromkeys(("openid", *scopes))),
            "state": state,
            "nonce": nonce,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        query = urlencode({name: value for name, value in parameters.items() if value})
        endpoint = metadata.authorization_endpoint
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{query}"

    def _usual_scopes(self, metadata: Metadata) -> tuple[str, ...]:
        if metadata.scopes_supported is None:
            return _USUAL_SCOPES
        wanted = (*_USUAL_SCOPES, "groups") if self.settings.groups else _USUAL_SCOPES
        return tuple(scope for scope in wanted if scope in metadata.scopes_supported)

    def _for_refresh_token(self, scopes: tuple[str, ...]) -> dict[str, str]:
        """The standard wants `prompt=consent`. Entra does not, and would turn to an admin."""
        if self.settings.host == GOOGLE:
            return {"access_type": "offline", "prompt": "consent"}
        is_entra = self.settings.host.startswith("login.microsoftonline.")
        return {"prompt": "consent"} if "offline_access" in scopes and not is_entra else {}

    async def tokens(self, **grant: str) -> Tokens:
        """Raises `GrantRefused`."""
        metadata = await self.metadata()
        client_id = self.settings.client_id
        secret = self.settings.client_secret
        auth = None
        if secret and "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            auth = (quote_plus(client_id), quote_plus(secret))
        else:
            grant |= {"client_id": client_id} | ({"client_secret": secret} if secret else {})
        return await self._fetch(Tokens, metadata.token_endpoint, form=grant, auth=auth)

    async def verified(self, id_token: str, nonce: str | None) -> Json:
        """The ID token's claims. One that comes of a refresh has no nonce to check."""
        metadata = await self.metadata()
        client_id = self.settings.client_id
        try:
            header = jwt.get_unverified_header(id_token)
            if header.get("alg") not in _ALGORITHMS:
                raise jwt.InvalidAlgorithmError
            key = jwt.PyJWK(await self._key(header.get("kid")), header["alg"])
            claims = jwt.decode(
                id_token,
                key,
                _ALGORITHMS,
                options={"require": ["iss", "sub", "aud", "exp", "iat"]},
                audience=client_id,
                issuer=[metadata.issuer, *([GOOGLE] if self.settings.host == GOOGLE else [])],
                leeway=_LEEWAY_SECONDS,
            )
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            raise _invalid(_WHY_INVALID.get(type(error), "oidc_token")) from None
        has_others = claims["aud"] not in (client_id, [client_id])
        if claims.get("azp", None if has_others else client_id) != client_id:
            raise _invalid("oidc_audience")
        if nonce and not compare_digest(
            str(claims.get("nonce")).encode(errors="replace"), nonce.encode()
        ):
            raise _invalid("oidc_nonce")
        if not (0 < len(claims["sub"]) <= 255 and claims["sub"].isprintable()):
            raise _invalid("oidc_token")
        return claims

    async def _key(self, key_id: str | None) -> Json:
        """An unknown key may be a new one, so they are then fetched again."""
        for is_fresh in (False, True):
            if is_fresh:
                self._keys = (await self._fetch(_Keys, (await self.metadata()).jwks_uri)).keys
            signing = [key for key in self._keys if key.get("use", "sig") == "sig"]
            fitting = [key for key in signing if key_id in (None, key.get("kid"))]
            if len(fitting) == 1 and (key_id or is_fresh):
                return fitting[0]
        raise jwt.InvalidKeyError

    async def userinfo(self, access_token: str, subject: str) -> Json:
        if (endpoint := (await self.metadata()).userinfo_endpoint) is None:
            return {}
        claims = await self._fetch(Json, endpoint, bearer=access_token)
        if claims.get("sub") != subject:
            raise _invalid("oidc_token")
        return claims

    async def _fetch(
        self,
        expected: type[T],
        url: str,
        *,
        form: dict[str, str] | None = None,
        auth: tuple[str, str] | None = None,
        bearer: str | None = None,
    ) -> T:
        if not is_private_channel(url):
            raise _misconfigured(f"{url[:200]!r} is not an https address")
        headers = {"accept": "application/json"}
        headers |= {"authorization": f"Bearer {bearer}"} if bearer else {}
        body = bytearray()
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                self._http.stream(
                    "POST" if form else "GET", url, data=form, auth=auth, headers=headers
                ) as reply,
            ):
                async for part in reply.aiter_bytes():
                    body += part
                    if len(body) > _MAX_REPLY_BYTES:
                        raise _misconfigured(f"{url} sends more than 1 MiB")
        except AttributeError:  # from anyio on uvloop, if the server resets a new connection
            raise _down(f"{url} (ConnectionResetError)") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, UnicodeError) as error:
            raise _down(f"{url} ({type(error).__name__})") from None
        if reply.status_code >= 500 or reply.status_code == 429:
            raise _down(f"{url} (HTTP {reply.status_code})")
        try:
            if reply.is_success:
                return msgspec.json.decode(body, type=expected)
            code = msgspec.json.decode(body, type=_Problem).error[:100]
        except msgspec.DecodeError:
            code = "not what OpenID Connect prescribes"
        if form and code == "invalid_grant":
            raise GrantRefused("The provider no longer accepts this sign-in.", why="oidc_spent")
        raise _misconfigured(f"{url} answers HTTP {reply.status_code}: {code}")


def http_client(settings: Oidc) -> httpx2.AsyncClient:
    is_local = settings.host in LOOPBACK
    return httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS, trust_env=not is_local)


def _down(what: str) -> Unavailable:
    return Unavailable(f"The sign-in provider does not answer at {what}.", why="oidc_down")


def _misconfigured(detail: str) -> Unavailable:
    message = f"The sign-in provider and `[sign_in.oidc]` do not agree: {detail}."
    return Unavailable(message, why="oidc_misconfigured", detail=detail)


def _invalid(why: str) -> Unauthorized:
    return Unauthorized(
        f"The provider's ID token failed a check: {why.removeprefix('oidc_')}.", why=why
    )
