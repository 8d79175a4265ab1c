"""Addresses, TLS and tokens: what a client needs in order to open its channels."""

import random
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import grpc

from detent._errors import InvalidRequestError

_DEFAULT_PORT = 7420
_OPTIONS = (
    # A frozen server is noticed within 6 s, before its peers take over its attempts at 10 s.
    ("grpc.keepalive_time_ms", 3000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Despite its name, this is how long an attempt to connect may take.
    ("grpc.min_reconnect_backoff_ms", 5000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_receive_message_length", 256 << 20),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.service_config_disable_resolution", 1),
    # Clients also spread over the addresses of one name, as of a headless Kubernetes service.
    ("grpc.service_config", '{"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": true}}]}'),
    ("grpc.enable_channelz", 0),
    # HTTPS_PROXY is set for the internet's sake, and would swallow calls to localhost.
    ("grpc.enable_http_proxy", 0),
)


@dataclass(frozen=True, kw_only=True)
class Tls:
    """Each is PEM text or a `Path`. Without `ca`, grpcio's roots are trusted. `cert` and `key` are for mutual TLS."""

    ca: str | bytes | Path | None = None
    cert: str | bytes | Path | None = None
    key: str | bytes | Path | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Server:
    target: str
    pems: tuple[bytes | None, ...] | None = field(repr=False)
    """The authority, key and certificate, or None for cleartext."""

    def open(self) -> grpc.Channel:
        if self.pems is None:
            return grpc.insecure_channel(f"dns:///{self.target}", _OPTIONS)
        return grpc.secure_channel(f"dns:///{self.target}", grpc.ssl_channel_credentials(*self.pems), _OPTIONS)


def read_servers(servers: str | Iterable[str], tls: Tls | bool) -> list[Server]:
    addresses = re.findall(r"[^\s,]+", servers if isinstance(servers, str) else ",".join(servers))
    if not addresses:
        raise InvalidRequestError("servers: give at least one")
    files = tls if isinstance(tls, Tls) else Tls()
    if (files.cert is None) != (files.key is None):
        raise InvalidRequestError("tls: give cert and key together")
    pems = (_read_pem("ca", files.ca), _read_pem("key", files.key), _read_pem("cert", files.cert))
    found = []
    for address in addresses:
        target, secure = _parse_address(address)
        if secure is False and tls:
            raise InvalidRequestError(f'server "{address}" is cleartext, but TLS was asked for')
        found.append(Server(target, pems if secure or tls else None))
    return found


def open_channels(servers: list[Server]) -> list[grpc.Channel]:
    """In a random order, so that clients which share a list spread over the nodes, and again when one fails."""
    # The application may have seeded the shared generator.
    return [server.open() for server in random.SystemRandom().sample(servers, len(servers))]


def read_token(token: str | None) -> list[tuple[str, str]]:
    """The metadata that carries a token."""
    token = (token or "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InvalidRequestError("token: it may hold only printable ASCII, without spaces")
    return [("authorization", f"Bearer {token}")] if token else []


def _read_pem(name: str, source: str | bytes | Path | None) -> bytes | None:
    pem = source.read_bytes() if isinstance(source, Path) else source.encode() if isinstance(source, str) else source
    if pem is None:
        return None
    if b"-----BEGIN" not in pem:
        raise InvalidRequestError(f"tls.{name}: expected PEM text, or the pathlib.Path of a PEM file")
    return pem[pem.index(b"-----BEGIN") :]


def _parse_address(address: str) -> tuple[str, bool | None]:
    """Reads "host", "host:port" or an http(s) URL, as host:port and whether its scheme asks for TLS."""
    shown = re.sub(r"[^/]*@", "", address)
    refusal = InvalidRequestError(f'server "{shown}" is not host:port or an http(s) URL without a path')
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        port = url.port
    except ValueError:
        raise refusal from None
    if not url.hostname or "@" in url.netloc or len(url.path) > 1 or not re.fullmatch("(https?|grpcs?)?", url.scheme):
        raise refusal
    secure = url.scheme.endswith("s") if url.scheme else None
    host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
    return f"{host}:{port or {None: _DEFAULT_PORT, True: 443, False: 80}[secure]}", secure
