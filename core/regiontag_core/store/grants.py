"""A MinIO user for workers and coordinators, who may use some collections and read their sources.

Each place has a policy of its own, so granting it relies on no list that a worker could have written.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from minio.credentials import StaticProvider
from minio.error import MinioAdminException
from minio.minioadmin import MinioAdmin

from regiontag_core.errors import Outage, RegiontagError
from regiontag_core.ids import digest
from regiontag_core.store import s3
from regiontag_core.store.bucket import BucketStore

_READING = ["s3:GetObject"]
_WRITING = [*_READING, "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]


class WorkerUser:
    """The credentials in the environment must be an administrator's."""

    def __init__(self, name: str, collection: str) -> None:
        found = s3.required_settings()
        if name == found.access_key:
            raise RegiontagError(
                "REGIONTAG_WORKER_USER must not be the user in AWS_ACCESS_KEY_ID, who administers it"
            )
        self._name, self._collection = name, collection
        self._admin = MinioAdmin(
            endpoint=found.host,
            credentials=StaticProvider(found.access_key or "", found.secret_key or "", found.token),
            region=found.region or "",
            secure=found.secure,
            http_client=s3.connections(found),
        )

    def create(self, password: str) -> None:
        """A user who exists gets the password, and keeps what was granted."""
        if len(password) < 8:
            raise RegiontagError("REGIONTAG_WORKER_PASSWORD must have at least 8 characters")
        with self._translated():
            self._admin.user_add(self._name, password)

    def allow_collection(self) -> None:
        """Also makes its bucket, which the user may not."""
        self._allow(self._collection, _WRITING)
        BucketStore(self._collection).make_bucket()

    def allow_source(self, source: str) -> None:
        self._allow(source, _READING)

    def revoke(self, place: str) -> None:
        with self._translated():
            self._admin.detach_policy([self._policy_name(place)], user=self._name)

    def _allow(self, place: str, actions: list[str]) -> None:
        with self._translated():
            self._admin.policy_add(self._policy_name(place), policy=_policy(place, actions))
            self._admin.attach_policy([self._policy_name(place)], user=self._name)

    def _policy_name(self, place: str) -> str:
        """Two collections may share a source, and each takes back only its own grant."""
        return f"regiontag-{digest(self._collection, place)}"

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            with s3.translated(self._collection):
                yield
        except MinioAdminException as error:
            if "XMinioServerNotInitialized" in str(error):
                raise Outage("the S3 server is still starting") from error
            if "XMinioAdminPolicyChangeAlreadyApplied" not in str(error):
                raise RegiontagError(
                    f"cannot change what {self._name} (REGIONTAG_WORKER_USER) may use. That needs MinIO, its "
                    f"administrator's keys, and a user made by `regiontag grant`: {error}"
                ) from error


def _policy(place: str, actions: list[str]) -> dict[str, Any]:
    if set(place) & set("*?$"):
        raise RegiontagError(f"{place} cannot be granted, since *, ? and $ match other names in a policy")
    bucket, prefix = s3.split_url(place)
    resource, below = f"arn:aws:s3:::{bucket}", f"{prefix}/*" if prefix else "*"
    only_below = {"Condition": {"StringLike": {"s3:prefix": [below]}}} if prefix else {}
    return {
        "Version": "2012-10-17",
        "Statement": [
            {"Effect": "Allow", "Action": actions, "Resource": [f"{resource}/{below}"]},
            {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [resource], **only_below},
            {"Effect": "Allow", "Action": ["s3:GetBucketLocation"], "Resource": [resource]},
            # Unless it is denied, any MinIO user may change their own password and make further keys.
            {"Effect": "Deny", "Action": ["admin:*"]},
        ],
    }
