"""The pages' templates, URLs, static files and security headers."""

import hashlib
import time
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gradewell.records.time_zone import utc_offset, zone_name
from gradewell.records.translation import LANGUAGES, catalogue
from gradewell.reports import perturbation, replay, variants
from gradewell.reports.html import charts
from gradewell.reports.html.rendering import STYLESHEET, new_environment
from gradewell.reports.verdicts import ranked

_FOLDER = Path(__file__).parent
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def address(path: str, /, **parameters: object) -> str:
    """Build a URL. A parameter that is None is left out, and a list repeats its name."""
    path, mark, fragment = path.partition("#")
    query = urlencode({k: v for k, v in parameters.items() if v is not None}, doseq=True)
    return path + "?" * bool(query) + query + mark + fragment


@cache
def templates() -> Environment:
    environment = new_environment(_FOLDER / "templates")
    environment.globals |= {"address": address, "static": _static_address}
    environment.globals["ranked"] = ranked
    environment.globals["time_zone"] = lambda: zone_name(time.time())
    environment.globals["utc_offset"] = lambda: utc_offset(time.time())
    environment.globals |= {"perturbation_words": perturbation, "replay_words": replay}
    environment.globals |= {"variant_words": variants, "score_axes": charts.score_axes}
    environment.globals["languages"] = LANGUAGES
    for tag in LANGUAGES:
        catalogue(tag)
    for name in environment.list_templates():  # compiled now, so that no request waits for it
        environment.get_template(name)
    return environment


def static_route() -> Route:
    async def send(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in _static_files():
            return Response(status_code=404)
        headers = HEADERS | {"cache-control": "public, max-age=31536000, immutable"}
        return Response(
            _static_files()[name], headers=headers, media_type=_TYPES[Path(name).suffix]
        )

    return Route("/static/{version}/{name}", send)


@cache
def _static_files() -> dict[str, bytes]:
    paths = (STYLESHEET, *sorted((_FOLDER / "static").iterdir()))
    return {path.name: path.read_bytes() for path in paths if path.suffix in _TYPES}


@cache
def _static_address(name: str) -> str:
    """The version is a folder, so that a module's imports have it too."""
    version = hashlib.sha256(b"".join(_static_files().values())).hexdigest()[:10]
    return f"/static/{version}/{name}"
