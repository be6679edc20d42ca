"""The server: it listens on this machine alone, and answers only its own page."""

import errno
import logging
import os
import socket
from pathlib import PurePosixPath

from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException, InternalServerError, RequestEntityTooLarge
from werkzeug.serving import BaseWSGIServer, make_server

from tsap_agents._web.advice import AdviceApi
from tsap_agents._web.api import MAX_REQUEST_BYTES, Api
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.timeline import Json
from tsap_env._support.language import catalogue, translated

HOST = "127.0.0.1"
# Left to `mimetypes`, these come from the system's tables, which on Windows any program may have changed.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(api: Api) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Werkzeug cuts a body that comes in chunks at this length, in silence. One byte more shows the cut.
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES + 1
    app.register_blueprint(api.blueprint())
    app.register_blueprint(AdviceApi(api.offer).blueprint())
    app.add_url_rule("/static/phrases.json", "phrases", lambda: catalogue()["phrases"])

    @app.get("/")
    @app.get("/static/<path:name>")
    def static(name: str = "index.html") -> Response:
        return send_from_directory("static", name, mimetype=_TYPES.get(PurePosixPath(name).suffix))

    @app.before_request
    def admit() -> None:
        _refuse_strangers()
        if len(request.get_data()) > MAX_REQUEST_BYTES:
            abort(413)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    for kind in Refusal, ValueError, HTTPException:
        app.register_error_handler(kind, _explain)
    return app


def _refuse_strangers() -> None:
    """Refuse other websites, which can reach 127.0.0.1 across origins or by a host name of their own."""
    # Any port will do, as it differs through an SSH tunnel.
    name, _, port = request.headers.get("Host", "").lower().partition(":")
    if name not in (HOST, "localhost") or not (port or "80").isdecimal():
        raise Refusal(403, "host", f"this server answers only at {HOST} and localhost")
    own_origin = f"http://{request.headers['Host']}".lower()
    is_fetched_across = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if request.headers.get("Origin", own_origin).lower() != own_origin or (
        is_fetched_across and request.blueprint
    ):
        raise Refusal(403, "origin", "this server answers only its own page")


def _explain(error: Exception) -> tuple[Json, int]:
    """The response to an error, with its reason in both languages. An untranslated part stays English."""
    refusal = _as_refusal(error)
    russian = str(translated(refusal.reason, "ru"))
    return {"code": refusal.code, "error": str(refusal), "ru": russian}, refusal.status


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestEntityTooLarge():
            return Refusal(413, "too_large", f"a request may have at most {MAX_REQUEST_BYTES >> 10} KiB")
        case InternalServerError():
            return Refusal(500, "crash", repr(error.original_exception))
        case HTTPException():
            return Refusal(error.code or 500, "http", f"{error.name}: {request.method} {request.path}")
    return Refusal(400, "bad_request", error)


def listen(port: int) -> socket.socket:
    """Open a port, or any free one for 0. Werkzeug itself would end the process if the port is taken."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = (
            "is taken"
            if error.errno == errno.EADDRINUSE
            else f"cannot be opened ({os.strerror(error.errno or 0)})"
        )
        raise ValueError(
            f"port {port} {reason}: choose another with --port, or any free one with --port 0"
        ) from None


def server_on(listener: socket.socket, api: Api) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # No line for each request.
    return make_server(HOST, listener.getsockname()[1], make_app(api), threaded=True, fd=listener.fileno())
