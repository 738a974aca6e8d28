"""Search by picture, the reasons for a match, and duplicates."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from regiontag.actions.explain.layers import PairLayers
from regiontag.records import Duplicate
from regiontag.web import models
from regiontag.web.guards import UPLOAD_MEGABYTES
from regiontag.web.site import SiteDependency
from regiontag_core.errors import RegiontagError

router = APIRouter(tags=["Search"])

PictureId = Annotated[str, Query(pattern=models.PICTURE_ID)]
_PICTURE_BODY = {
    "description": f"A photo in any format that regiontag reads, of at most {UPLOAD_MEGABYTES} MB.",
    "content": {"application/octet-stream": {}},
}


@router.post("/uploads", openapi_extra={"requestBody": _PICTURE_BODY})
async def upload(site: SiteDependency, request: Request) -> models.Uploaded:
    """Holds a query in memory, until four newer ones replace it. It is not added to the collection."""
    held = await run_in_threadpool(site.uploads.add, await request.body())
    return models.Uploaded(id=held.id, width=held.size[0], height=held.size[1])


@router.post("/search", response_model=models.Found)
def search(site: SiteDependency, query: models.Query) -> object:
    """Ranks the collection for one of its photos or shots, or for an upload."""
    options = query.model_dump(include={"box", "tag", "top"})
    options["method"] = site.method(query.method).name
    if query.upload:
        with site.uploads.as_file(query.id, query.box) as path:
            try:
                found = site.collection.search(path, **options)
            except RegiontagError as error:
                raise type(error)(str(error).removeprefix(f"{path}: ")) from None
    else:
        found = site.collection.similar(query.id, **options)
    if not found:
        own = site.review.picture(query.id).path
        causes = [f"{each.path}: {each.cause}" for each in found.failures if each.path == own]
        raise RegiontagError(causes[0] if causes else "the query cannot be used")
    return {"picture": found[0].picture, "hits": found[0].results}


@router.get("/why")
def why(site: SiteDependency, query: PictureId, other: PictureId, method: str | None = None) -> PairLayers:
    """What the cues see in two pictures, and match between them. Positions are in units of the long side."""
    return site.compare(query, other, site.method(method))


@router.post("/duplicates/report", response_model=models.Duplicates)
def report_duplicates(site: SiteDependency) -> object:
    """Groups of files that hold one picture, most pixels first, and what was left out. This runs a job."""
    groups = site.collection.duplicates()
    return {"groups": groups, "failures": groups.failures}


@router.post("/duplicates")
def find_duplicates(site: SiteDependency, response: Response) -> list[list[Duplicate]]:
    """The groups alone. The header `Files-Not-Compared` counts what `/duplicates/report` names."""
    groups = site.collection.duplicates()
    response.headers["Files-Not-Compared"] = str(len(groups.failures))
    return groups
