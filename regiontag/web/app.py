"""Puts the routes, the page's files and the guards together."""

import contextlib
import mimetypes
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from regiontag.actions.review.review import UnknownPicture
from regiontag.collection import Collection
from regiontag.web import models
from regiontag.web.guards import Access, Guard
from regiontag.web.routes import activity, pictures, review, search
from regiontag.web.site import Site
from regiontag_core import __version__
from regiontag_core.errors import Outage, RegiontagError

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": models.Problem, "description": "The request was refused, and `detail` says why."},
    503: {"model": models.Problem, "description": "The collection's store or broker cannot be reached."},
}


def create_app(collection: Collection, access: Access) -> FastAPI:
    site = Site(collection)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.review.rescorer.close()

    app = FastAPI(
        title="regiontag",
        version=__version__,
        description="Review proposed tags, search by picture, and see why. If the server has a token, send "
        "it as `Authorization: Bearer TOKEN`.",
        openapi_url="/api/openapi.json",
        # FastAPI's own documentation pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        default_response_class=models.Json,
        lifespan=lifespan,
    )
    app.state.site = site
    app.add_middleware(Guard, access=access)
    app.exception_handler(RegiontagError)(_explain_error)
    app.exception_handler(RequestValidationError)(_explain_invalid)
    api = APIRouter(prefix="/api", responses=_PROBLEMS)
    for routes in (review, pictures, search, activity):
        api.include_router(routes.router)
    app.include_router(api)
    # The Windows registry may call .js text/plain, and browsers do not run a module of that type.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


def _explain_error(_: Request, error: RegiontagError) -> Response:
    status = 503 if isinstance(error, Outage) else 404 if isinstance(error, UnknownPicture) else 400
    return _problem(status, str(error))


def _explain_invalid(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return _problem(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")


def _problem(status: int, detail: str) -> Response:
    return models.Json({"detail": detail}, status)
