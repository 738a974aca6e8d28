"""Proposals and decisions."""

import io
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from regiontag.records import Decision, Page, Picture, Proposal, TagCount
from regiontag.web import models
from regiontag.web.site import SiteDependency

router = APIRouter(tags=["Review"])

Limit = Annotated[int, Query(ge=1, le=500)]
Score = Annotated[float, Query(allow_inf_nan=False)]
_BACKUP_TYPE = "application/x-ndjson"


@router.get("/proposals/tags")
def count_proposals(site: SiteDependency) -> list[TagCount]:
    """How many undecided proposals each tag has."""
    return site.review.waiting()


@router.get("/proposals")
def list_proposals(
    site: SiteDependency, tag: str, after_score: Score = 0.0, after_id: str = "", limit: Limit = 60
) -> Page[Proposal]:
    """A tag's undecided proposals, most confident first. The next page is after the last score and id."""
    return site.review.proposals(tag, after=(after_score, after_id) if after_id else None, limit=limit)


@router.get("/proposals/count")
def count_above(site: SiteDependency, tag: str, threshold: Score) -> models.Count:
    """How many of a tag's undecided proposals score at least the threshold."""
    return models.Count(count=site.review.count_above(tag, threshold))


@router.get("/offered")
def list_offered(site: SiteDependency, limit: Limit = 12) -> list[Picture]:
    """The pictures whose review would teach most."""
    return site.review.offered(limit)


@router.post("/decisions", response_model=models.Decided)
def decide(site: SiteDependency, decisions: list[models.NewDecision]) -> object:
    """Records all the decisions or none, and re-scores in the background. Any tag may be accepted."""
    return {"undo": site.review.decide(Decision(each.id, each.tag, each.accepted) for each in decisions)}


@router.post("/decisions/by-score", response_model=models.Decided)
def decide_by_score(site: SiteDependency, asked: models.DecisionByScore) -> object:
    """Decides all of a tag's proposals on one side of a threshold."""
    above = asked.side == "above"
    return {"undo": site.review.decide_by_score(asked.tag, asked.accepted, asked.threshold, above=above)}


@router.get("/decisions/backup", response_class=Response, responses={200: {"content": {_BACKUP_TYPE: {}}}})
def back_up_decisions(site: SiteDependency) -> Response:
    """Every decision, as one JSON Lines file."""
    backup = io.StringIO()
    site.collection.back_up_decisions(backup)
    headers = {"Content-Disposition": 'attachment; filename="decisions.jsonl"'}
    return Response(backup.getvalue(), media_type=_BACKUP_TYPE, headers=headers)


@router.post("/decisions/restore", openapi_extra={"requestBody": {"content": {_BACKUP_TYPE: {}}}})
async def restore_decisions(site: SiteDependency, request: Request) -> models.Count:
    """Restores the backup in the body. Decisions that it does not mention stay."""
    lines = io.StringIO((await request.body()).decode("utf-8-sig", "replace"))
    count = await run_in_threadpool(site.collection.restore_decisions, lines)
    site.review.rescorer.request()
    return models.Count(count=count)


@router.post("/rescore", status_code=204)
def rescore(site: SiteDependency) -> None:
    """Proposes tags again with `auto`, in the background."""
    site.review.rescorer.request()


@router.get("/status")
def get_status(site: SiteDependency) -> models.Status:
    """Whether new scores have arrived, or are on their way."""
    rescorer = site.review.rescorer
    return models.Status(rescoring=rescorer.busy, error=rescorer.error, revision=site.review.revision())
