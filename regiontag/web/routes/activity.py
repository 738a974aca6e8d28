"""The collection's jobs and the files that it could not use."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path

from regiontag.records import Failure, JobStatus
from regiontag.web import models
from regiontag.web.guards import UPLOAD_MEGABYTES
from regiontag.web.routes.review import Limit
from regiontag.web.site import SiteDependency
from regiontag_core import __version__
from regiontag_core.methods import METHODS
from regiontag_orchestrator.manifest import STAGES

router = APIRouter(tags=["Activity"])

JobId = Annotated[str, Path(pattern=r"^[0-9a-f]+$")]


@router.get("/about")
def about(site: SiteDependency) -> models.About:
    """The collection, and what this server offers."""
    return models.About(
        version=__version__,
        location=site.collection.location,
        items=site.collection.open().files.count(),
        methods=list(METHODS),
        method=site.method(None).name,
        upload_megabytes=UPLOAD_MEGABYTES,
    )


@router.get("/jobs")
def list_jobs(site: SiteDependency, limit: Limit = 20) -> list[JobStatus]:
    """Newest first. A stage is given in the words of `regiontag status`."""
    return [
        replace(job, progress=job.progress and replace(job.progress, stage=STAGES[job.progress.stage]))
        for job in site.collection.jobs(limit)
    ]


@router.post("/jobs/{job}/cancel", status_code=204)
def cancel_job(site: SiteDependency, job: JobId) -> None:
    """Finished work is kept."""
    site.collection.cancel(job)


@router.post("/jobs/{job}/retry", status_code=204)
def retry_job(site: SiteDependency, job: JobId) -> None:
    """Resumes the job in the background, and tries its failed files again."""
    site.collection.retry(job, detach=True)


@router.get("/failures")
def list_failures(site: SiteDependency) -> list[Failure]:
    """The files that could not be used or are no longer there, with the cause."""
    causes = {
        entry.path: entry.cause if entry.status == "failed" else "the file is no longer there"
        for entry in site.collection.entries()
        if entry.status in ("failed", "missing")
    }
    return [Failure(path=path, cause=cause or "") for path, cause in causes.items()]
