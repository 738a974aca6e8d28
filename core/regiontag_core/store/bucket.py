"""A store under a prefix of an S3 bucket."""

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from minio.deleteobjects import DeleteObject
from minio.error import S3Error

from regiontag_core.errors import MissingObject, RegiontagError
from regiontag_core.store import s3
from regiontag_core.store.base import MARKER, Store, Stored, checked


class BucketStore(Store):
    def __init__(self, url: str) -> None:
        self._bucket, prefix = s3.split_url(url)
        self._prefix = f"{prefix}/" if prefix else ""
        self.location = f"s3://{self._bucket}/{prefix}".rstrip("/")

    def has_bucket(self) -> bool:
        with s3.translated(self.location):
            try:
                # Not HeadBucket, which a user who is limited to a prefix may not ask.
                s3.read(self._bucket, self._name(MARKER))
            except S3Error as error:
                if error.code not in ("NoSuchBucket", "NoSuchKey"):
                    raise
                return error.code == "NoSuchKey"
            except ValueError as error:
                raise RegiontagError(f"{self.location}: {error}") from None
        return True

    def make_bucket(self) -> None:
        with s3.translated(self.location):
            try:
                s3.client().make_bucket(self._bucket)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

    def is_empty(self) -> bool:
        with s3.translated(self.location):
            found = s3.client().list_objects(self._bucket, self._prefix)
            return all(each.object_name == self._prefix for each in found)

    def put(self, key: str, data: bytes, *, durable: bool = False) -> None:
        self.upload(key, io.BytesIO(data), len(data))

    def upload(self, key: str, stream: BinaryIO, size: int) -> None:
        # Parts of 32 MB send a photo in one request; S3 allows 10,000 of them.
        part_size = max(1 << 25, size // 9_000)
        with s3.translated(self.location, key):
            s3.client().put_object(
                self._bucket, self._name(key), stream, size, part_size=part_size, num_parallel_uploads=1
            )
        self._take_back_if_late(key)

    def get(self, key: str, offset: int = 0, length: int = 0) -> bytes:
        with s3.translated(self.location, key):
            return s3.read(self._bucket, self._name(key), offset, length)[0]

    def open(self, key: str) -> BinaryIO:
        return s3.open_object(self._bucket, self._name(key), key)

    def exists(self, key: str) -> bool:
        try:
            with s3.translated(self.location, key):
                s3.client().stat_object(self._bucket, self._name(key))
        except MissingObject:
            return False
        return True

    def objects(self, folder: str) -> Iterator[Stored]:
        with s3.translated(self.location):
            for found in s3.client().list_objects(self._bucket, f"{self._name(folder)}/", recursive=True):
                if found.object_name and found.last_modified:
                    key = found.object_name.removeprefix(self._prefix)
                    yield Stored(key, found.size or 0, found.last_modified.timestamp())

    def delete(self, keys: Iterable[str]) -> None:
        with s3.translated(self.location):
            doomed = (DeleteObject(self._name(key)) for key in keys)
            for error in s3.client().remove_objects(self._bucket, doomed):
                if error.code != "NoSuchKey":
                    raise RegiontagError(f"cannot delete {error.name} in {self.location}: {error.message}")

    def _name(self, key: str) -> str:
        return self._prefix + checked(key)
