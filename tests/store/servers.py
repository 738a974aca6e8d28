"""Ways to make a real MinIO awkward."""

import contextlib
import secrets
import socket
import threading
import time

from minio.credentials import StaticProvider
from minio.minioadmin import MinioAdmin


def administrator(minio):
    credentials = StaticProvider(minio.user, minio.secret)
    return MinioAdmin(endpoint=f"{minio.host}:{minio.port}", credentials=credentials, secure=False)


def limited_user(minio, places, denied=()):
    """The keys of a new user with the usual policy for some prefixes, and no right on a bucket as a whole."""

    def arn(place):
        return place.replace("s3://", "arn:aws:s3:::")

    statements = [{"Effect": "Deny", "Action": ["s3:GetObject"], "Resource": [arn(each)]} for each in denied]
    for place in places:
        bucket, _, prefix = arn(place).partition("/")
        below = {"StringLike": {"s3:prefix": [f"{prefix}/*"]}}
        actions = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
        statements += [
            {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [bucket], "Condition": below},
            {"Effect": "Allow", "Action": actions, "Resource": [f"{arn(place)}/*"]},
        ]
    admin, name, password = administrator(minio), secrets.token_hex(6), secrets.token_hex(16)
    admin.user_add(name, password)
    admin.policy_add(name, policy={"Version": "2012-10-17", "Statement": statements})
    admin.policy_set(name, user=name)
    return {"AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": password}


@contextlib.contextmanager
def slow_line(minio, bytes_per_second):
    """Yields an endpoint that passes everything on to MinIO at that rate."""

    def relay(source, target):
        with contextlib.suppress(OSError), target:
            while block := source.recv(1 << 16):
                target.sendall(block)
                time.sleep(len(block) / bytes_per_second)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((minio.host, minio.port))
                for direction in (ends, ends[::-1]):
                    threading.Thread(target=relay, args=direction, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake the thread.
