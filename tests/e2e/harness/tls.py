"""Certificates for loopback, and one-off HTTPS requests."""

from __future__ import annotations

import http.client
import json
import ssl
from pathlib import Path
from typing import Any, NamedTuple

from .system import PATIENCE, run


class Identity(NamedTuple):
    cert: Path
    key: Path


def make_identity(stem: Path, subject: str = "/CN=lab", signer: Identity | None = None) -> Identity:
    """Writes STEM.crt and STEM.key, good for a client or a loopback server.

    Without a signer the certificate is self-signed, and can sign others.
    """
    made = Identity(Path(f"{stem}.crt"), Path(f"{stem}.key"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    command += ["-subj", subject, "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    if signer:
        command += ["-CA", str(signer.cert), "-CAkey", str(signer.key)]
        command += ["-addext", "basicConstraints=CA:FALSE"]
    run(*command, "-keyout", made.key, "-out", made.cert)
    return made


def client_context(ca: Path, identity: Identity | None = None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca)
    if identity:
        context.load_cert_chain(*identity)
    return context


def unverified_context() -> ssl.SSLContext:
    """As a kubelet's probes connect."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def ask(
    port: int,
    context: ssl.SSLContext,
    path: str,
    body: Any = None,
    headers: dict[str, str] | None = None,
) -> tuple[int, Any]:
    """A GET, or a POST if there is a body, on a new connection. JSON is decoded."""
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=PATIENCE)
    try:
        connection.request("GET" if data is None else "POST", path, data, headers or {})
        reply = connection.getresponse()
        text = reply.read().decode()
    finally:
        connection.close()
    is_json = "json" in reply.getheader("Content-Type", "")
    return reply.status, json.loads(text) if is_json else text


def status_of(port: int, context: ssl.SSLContext, path: str) -> int | None:
    """The status of a GET; None while the server does not answer."""
    try:
        return ask(port, context, path)[0]
    except (OSError, http.client.HTTPException):
        return None
