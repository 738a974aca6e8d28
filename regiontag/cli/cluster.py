"""The commands that run a cluster."""

import contextlib
import os
import sys
from typing import Annotated, Literal

import typer

from regiontag.cli import options as o
from regiontag_core import settings
from regiontag_core.errors import RegiontagError

commands = typer.Typer()

MetricsPort = Annotated[
    int | None,
    typer.Option(min=1, max=65535, envvar="REGIONTAG_METRICS_PORT", help="Port of the Prometheus metrics."),
]
MetricsHost = Annotated[str, typer.Option(envvar="REGIONTAG_METRICS_HOST", help="Address of the metrics.")]
FlowerPort = Annotated[
    int, typer.Option(min=1, max=65535, envvar="REGIONTAG_FLOWER_PORT", help="Port of Flower.")
]
FlowerHost = Annotated[
    str,
    typer.Option(
        envvar="REGIONTAG_FLOWER_HOST",
        help="Address of Flower. Any but loopback needs REGIONTAG_FLOWER_LOGIN=user:password.",
    ),
]
_LOOPBACK, _FLOWER_PORT = "127.0.0.1", 5555


@commands.command()
def worker(
    concurrency: Annotated[
        int | None,
        typer.Option(min=1, envvar="REGIONTAG_CONCURRENCY", help="Processes. By default one a core."),
    ] = None,
    shared: Annotated[
        list[str] | None,
        typer.Option(
            "--source",
            envvar="REGIONTAG_SOURCES",
            metavar="FOLDER[=HERE]",
            help="A shared folder that this worker may read, and where it is mounted if that differs.",
        ),
    ] = None,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Run a Celery worker.

    It serves any s3:// collection that its credentials reach, and a folder one named by --collection.
    """
    from regiontag_core.sources import absolute
    from regiontag_core.store.opening import in_bucket
    from regiontag_workers.logs import log_as_json
    from regiontag_workers.worker import run_worker

    log_as_json()  # Celery warns before it sets up logging.
    if not sys.stdout.isatty():  # Its plain notes on stopping would land among the JSON lines.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
    mounts = dict(map(_mount, shared or ()))
    if collection:
        there, _, here = (collection, "", "") if in_bucket(collection) else collection.partition("=")
        settings.check_collection(there)
        collection = absolute(there)
        mounts[collection] = absolute(here or there)
    mounts = {there: here for there, here in mounts.items() if not in_bucket(there)}
    raise typer.Exit(run_worker(_required(broker), concurrency, mounts, collection))


def _mount(entry: str) -> tuple[str, str]:
    """A folder that is not there may yet be mounted. A relative one is rather half of a name with a space."""
    from regiontag_core.sources import absolute
    from regiontag_core.store.opening import in_bucket

    there, mapped, here = entry.partition("=")
    here = here if mapped else there
    if not (settings.is_place(there) and settings.is_place(here)):
        raise RegiontagError("REGIONTAG_SOURCES and --source take FOLDER or FOLDER=HERE")
    if not (in_bucket(here) or os.path.isabs(os.path.expanduser(here)) or os.path.isdir(here)):
        raise RegiontagError(
            f"there is no folder {here}. REGIONTAG_SOURCES is split at spaces, and --source is not."
        )
    return absolute(there), absolute(here)


@commands.command()
def coordinator(
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = _LOOPBACK,
    job: Annotated[str | None, typer.Option(help="Drive only this job, then exit.")] = None,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
    processes: o.Processes = None,
) -> None:
    """Drive detached and abandoned jobs to their end.

    It watches --collection, and every collection that submits a job to the broker.
    """
    from regiontag.actions.opening import open_collection
    from regiontag.collection import Collection
    from regiontag_orchestrator.coordinator import Coordinator
    from regiontag_workers.logs import log_as_json

    settings.check_host("REGIONTAG_METRICS_HOST", metrics_host)
    log_as_json()
    with Collection(collection, broker=broker, processes=processes) as opened:
        if job:
            return opened.drive(job)
        watcher = Coordinator([opened.location], open_collection, opened.broker, processes)
    if metrics_port is not None:
        from regiontag_orchestrator.metrics import serve_metrics

        try:
            serve_metrics(watcher, metrics_host, metrics_port)
        except RegiontagError as error:
            raise RegiontagError(
                f"{error}. Check REGIONTAG_METRICS_HOST and REGIONTAG_METRICS_PORT."
            ) from error
    with contextlib.suppress(KeyboardInterrupt):
        watcher.run()


@commands.command()
def flower(port: FlowerPort = _FLOWER_PORT, host: FlowerHost = _LOOPBACK, broker: o.Broker = None) -> None:
    """Show workers and tasks in a browser."""
    from regiontag_workers.monitor import run_flower

    settings.check_host("REGIONTAG_FLOWER_HOST", host)
    with contextlib.suppress(KeyboardInterrupt):
        run_flower(_required(broker), host, port, os.environ.get("REGIONTAG_FLOWER_LOGIN"))


@commands.command()
def health(
    part: Annotated[
        Literal["cluster", "worker", "coordinator", "flower"],
        typer.Argument(help="The whole cluster, or one of the processes on this host."),
    ] = "cluster",
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = _LOOPBACK,
    flower_port: FlowerPort = _FLOWER_PORT,
    flower_host: FlowerHost = _LOOPBACK,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Check a cluster, or a part of it. Exit with 1 if it is not working."""
    from regiontag_workers import health as checks

    settings.check_environment()
    settings.check_host("REGIONTAG_METRICS_HOST", metrics_host)
    settings.check_host("REGIONTAG_FLOWER_HOST", flower_host)
    if collection:
        settings.check_collection(collection)
    if part == "cluster":
        for finding in checks.check_cluster(_required(broker), collection):
            print(finding)
    elif part == "worker":
        print(checks.check_worker(_required(broker), collection))
    elif part == "flower":
        print(checks.check_page(flower_host, flower_port, "/healthcheck"))
    elif metrics_port:
        print(checks.check_page(metrics_host, metrics_port, "/metrics"))
    else:
        raise RegiontagError("a coordinator is checked through its metrics: set REGIONTAG_METRICS_PORT")


@commands.command()
def sources(
    places: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PLACE]...", help="s3:// prefixes, or folders that the workers share."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the places off the list.")] = False,
    collection: o.CollectionOption = None,
    broker: o.Broker = None,
) -> None:
    """Show or register places that workers read in place.

    Files there are not uploaded. For a folder, start each worker with --source FOLDER too.
    """
    from regiontag.cli import terminal

    with terminal.session(collection, broker) as opened:
        for place in opened.sources(remove=places or ()) if remove else opened.sources(places or ()):
            print(place)


@commands.command()
def grant(
    revoke: Annotated[bool, typer.Option("--revoke", help="Close the collection to the workers.")] = False,
    collection: o.CollectionOption = None,
) -> None:
    """Let the workers' MinIO user use a collection.

    Run it with the administrator's keys. REGIONTAG_WORKER_USER names the user, who is made or updated if
    REGIONTAG_WORKER_PASSWORD is set.
    """
    from regiontag_core.sources import absolute
    from regiontag_core.store.grants import WorkerUser
    from regiontag_core.store.opening import in_bucket

    name, password = settings.worker_user(), settings.credential("REGIONTAG_WORKER_PASSWORD", in_header=False)
    if not (name and collection and in_bucket(collection)):
        raise RegiontagError(
            "this needs REGIONTAG_WORKER_USER, and an s3:// collection in REGIONTAG_COLLECTION"
        )
    settings.check_collection(collection)
    user = WorkerUser(name, collection := absolute(collection))
    if revoke:
        user.revoke(collection)
    else:
        if password:
            user.create(password)
        user.allow_collection()
    print(f"{name} may {'no longer ' * revoke}use {collection}.")


def _required(broker: str | None) -> str:
    if not broker:
        raise RegiontagError("this needs a broker: set REGIONTAG_BROKER or --broker to a Redis URL")
    return broker
