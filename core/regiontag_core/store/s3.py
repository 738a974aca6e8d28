"""Talking to an S3 server, for collections and for photos that live in a bucket."""

import contextlib
import errno
import functools
import io
import os
import ssl
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, BinaryIO

import certifi
import urllib3
from minio import Minio
from minio.error import InvalidResponseError, S3Error, ServerError

from regiontag_core.errors import AccessDenied, MissingObject, Outage, RegiontagError, StoreFull
from regiontag_core.settings import RUNS_TASKS, S3Settings, s3_settings
from regiontag_core.store.connections import Connections

_FULL = {"XMinioStorageFull", "XMinioAdminBucketQuotaExceeded", "QuotaExceeded"}
_PASSING = {"RequestTimeout", "IncompleteBody", "SlowDown", "SlowDownRead", "SlowDownWrite"}
#: Refusals that every object would meet, and what to check for each.
_SET_UP_WRONGLY = {
    "InvalidAccessKeyId": "AWS_ACCESS_KEY_ID",
    "SignatureDoesNotMatch": "AWS_SECRET_ACCESS_KEY",
    **dict.fromkeys(("ExpiredToken", "InvalidToken", "InvalidTokenId"), "AWS_SESSION_TOKEN"),
    **dict.fromkeys(("AuthorizationHeaderMalformed", "InvalidRegion", "PermanentRedirect"), "AWS_REGION"),
    "RequestTimeTooSkewed": "this machine's clock",
    "NoSuchBucket": "the bucket's name and AWS_ENDPOINT_URL",
}
#: How long a busy server is waited for. A task is timed, and is sent again after an outage; a command is not.
_TASK_PATIENCE, _COMMAND_PATIENCE = 2, 120
_READ_AHEAD = 1 << 22


def split_url(url: str) -> tuple[str, str]:
    """The bucket and the object name or prefix of `s3://bucket/name`."""
    bucket, _, name = url.removeprefix("s3://").partition("/")
    return bucket, name.strip("/")


def required_settings() -> S3Settings:
    found = s3_settings()
    if not (found.access_key and found.secret_key):
        raise RegiontagError("s3:// needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment")
    return found


def client() -> Minio:
    return _client(required_settings())


@functools.cache
def _client(found: S3Settings) -> Minio:
    credentials = found.access_key, found.secret_key, found.token
    return _Client(found.host, *credentials, found.secure, found.region, connections(found))


class _Client(Minio):
    def _get_region(self, bucket_name: str | None = None) -> str:
        """A user who is limited to a prefix may not ask. If the default is wrong, the server says so."""
        try:
            return super()._get_region(bucket_name)
        except S3Error as error:
            if error.code != "AccessDenied" or not bucket_name:
                raise
            return self._region_map.setdefault(bucket_name, "us-east-1")


def connections(found: S3Settings) -> Connections:
    authorities = found.authorities or certifi.where()
    if found.secure:
        try:  # Left to the first request, this would look like an outage, and be waited out.
            ssl.create_default_context(cafile=authorities)
        except OSError as error:
            raise RegiontagError(
                f"AWS_CA_BUNDLE must name a file of PEM certificates; {authorities}: {error.strerror}"
            ) from None
    return Connections(authorities, _TASK_PATIENCE if RUNS_TASKS in os.environ else _COMMAND_PATIENCE)


def _passes(error: S3Error) -> bool:
    status = error.response.status
    return error.code in _PASSING or status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS


@contextlib.contextmanager
def translated(location: str, key: str = "") -> Iterator[None]:
    """Turns minio-py's errors into ours."""
    try:
        yield
    except S3Error as error:
        if error.code == "NoSuchKey":
            raise MissingObject(key) from None
        if error.code in _FULL:
            raise StoreFull(
                f"{location} is full. Finished work is kept; make room and run the command again."
            ) from error
        if _passes(error):
            raise Outage(f"{location} is busy: {error.code}") from error
        refusal = f"the S3 server refused {location}: {error.code}: {error.message}"
        if error.code in _SET_UP_WRONGLY:
            refusal += f" Check {_SET_UP_WRONGLY[error.code]}."
        raise (AccessDenied if error.code == "AccessDenied" else RegiontagError)(refusal) from error
    except (urllib3.exceptions.HTTPError, ServerError, InvalidResponseError) as error:
        if getattr(error, "status_code", None) == HTTPStatus.TOO_MANY_REQUESTS:  # HEAD's answer has no body.
            raise Outage(f"{location} is busy: TooManyRequests") from error
        reason = getattr(error, "reason", error)
        if "CERTIFICATE_VERIFY_FAILED" in str(reason):
            raise RegiontagError(
                f"the S3 server's certificate is not trusted; name its authority in AWS_CA_BUNDLE ({reason})"
            ) from error
        if "WRONG_VERSION_NUMBER" in str(reason):
            raise RegiontagError(
                "the S3 server does not use TLS, but AWS_ENDPOINT_URL has https://"
            ) from error
        if "HTTP request to an HTTPS server" in str(reason):
            raise RegiontagError("the S3 server uses TLS, so AWS_ENDPOINT_URL needs https://") from error
        raise Outage(f"{location} cannot be reached ({type(reason).__name__})") from error


def read(bucket: str, name: str, offset: int = 0, length: int = 0) -> tuple[bytes, int]:
    """The bytes asked for (all of them if `length` is 0), and the whole object's size."""
    try:
        response = client().get_object(bucket, name, offset, length)
    except S3Error as error:
        if error.code != "InvalidRange":  # The object is empty, or ends before the range.
            raise
        return b"", 0
    try:
        data = response.read()
        return data, int(response.headers.get("Content-Range", f"/{len(data)}").rpartition("/")[2])
    finally:
        response.close()
        response.release_conn()


@contextlib.contextmanager
def _reading_one(bucket: str, name: str, key: str) -> Iterator[None]:
    """What is wrong with this object alone is an `OSError`, as it would be for a file."""
    url = f"s3://{bucket}/{name}"
    with translated(url, key):
        try:
            yield
        except S3Error as error:
            if error.code == "NoSuchKey" or error.code in _SET_UP_WRONGLY or _passes(error):
                raise
            number = errno.EACCES if error.code == "AccessDenied" else errno.EIO
            raise OSError(number, f"the S3 server refused it: {error.code}: {error.message}", url) from error
        except urllib3.exceptions.DecodeError as error:
            raise OSError(errno.EIO, "it is not compressed as its Content-Encoding says", url) from error
        except ValueError as error:  # minio-py cannot ask for some names that a bucket can hold.
            raise OSError(errno.EINVAL, str(error), url) from error


def is_denied(url: str) -> bool:
    """Whether this user may not read the object."""
    with translated(url):
        try:
            client().stat_object(*split_url(url))
        except (S3Error, ValueError) as error:
            return getattr(error, "code", None) == "AccessDenied"
    return False


def open_object(bucket: str, name: str, key: str) -> BinaryIO:
    """A seekable stream. A photo arrives in one request; a video is read in ranges."""
    with _reading_one(bucket, name, key):
        head, size = read(bucket, name, 0, 8 * _READ_AHEAD)
    if len(head) == size:
        return io.BytesIO(head)
    return io.BufferedReader(_Ranges(bucket, name, key, head, size), _READ_AHEAD)


class _Ranges(io.RawIOBase):
    def __init__(self, bucket: str, name: str, key: str, head: bytes, size: int) -> None:
        self._bucket, self._name, self._key, self._head, self._size = bucket, name, key, head, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size) + self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        length = min(most, self._size - self._position)
        if length <= 0:
            return b""
        data = self._head[self._position : self._position + length]
        if not data:
            try:
                with _reading_one(self._bucket, self._name, self._key):
                    data, _ = read(self._bucket, self._name, self._position, length)
            except MissingObject:
                raise FileNotFoundError(errno.ENOENT, "it was deleted while it was read") from None
        self._position += len(data)
        return data
