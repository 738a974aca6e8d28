"""The collection's pictures. A file is only ever named by its id."""

import os
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import FileResponse

from regiontag.records import Page, Picture, TagCount
from regiontag.web import models
from regiontag.web.routes.review import Limit
from regiontag.web.site import SiteDependency

router = APIRouter(tags=["Pictures"])

PictureId = Annotated[str, Path(pattern=models.PICTURE_ID)]
SubjectId = Annotated[str, Path(pattern=models.SUBJECT_ID)]


@router.get("/tags")
def list_tags(site: SiteDependency) -> list[TagCount]:
    """The tags that vote, each with the number of pictures that carry it."""
    return site.review.tags()


@router.get("/pictures")
def list_pictures(
    site: SiteDependency,
    name: str = "",
    tag: str | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Limit = 60,
) -> Page[Picture]:
    """Photos and shots by path: those whose path holds `name`, and that have `tag`."""
    return site.review.pictures(name=name, tag=tag, offset=offset, limit=limit)


@router.get("/pictures/{id}")
def get_picture(site: SiteDependency, id: SubjectId) -> Picture:
    """A photo or shot with its tags, decisions and proposals."""
    return site.review.picture(id)


@router.get("/previews/{picture}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_preview(site: SiteDependency, picture: PictureId) -> Response:
    """An upright JPEG of at most 512 pixels a side."""
    # An id is a digest of the content, so what it names never changes.
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(site.preview(picture), media_type="image/jpeg", headers=headers)


@router.get("/previews/{picture}/size")
def get_original_size(site: SiteDependency, picture: PictureId) -> models.Size:
    """The size of the original that a preview shows, which a search's box is measured in."""
    width, height = site.original_size(picture)
    return models.Size(width=width, height=height)


@router.get("/videos/{id}", response_class=FileResponse, responses={200: {"content": {"video/mp4": {}}}})
def get_video(site: SiteDependency, id: SubjectId) -> Response:
    """A shot's whole video, if its file is on this machine. Byte ranges may be asked for."""
    shot = site.review.picture(id)
    if shot.start is None or not os.path.isfile(shot.path):
        raise HTTPException(404, "this is not a shot of a video on this machine")
    # Browsers tell a video's container from its content, whatever the type says.
    return FileResponse(shot.path, media_type="video/mp4")
