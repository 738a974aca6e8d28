"""Generates the passwords for Docker Compose and Kubernetes. Those that exist are kept."""

import argparse
import ipaddress
import secrets
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from deploy.certificates import make_certificates
from deploy.settings_file import loading_command, read_settings, write_settings

#: The MinIO user of workers and coordinators.
WORKER_USER = "regiontag-worker"

_TLS_OVERLAY = "deploy/compose.tls.yml"
_AUTHORITY_ON_WORKERS = "/etc/regiontag/ca.crt"


def make_secrets(project: Path, address: str | None) -> None:
    folder = project / ".secrets"
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    generated = {
        "REDIS_PASSWORD": secrets.token_hex(24),
        "MINIO_ROOT_PASSWORD": secrets.token_hex(20),
        "MINIO_WORKER_PASSWORD": secrets.token_hex(20),
        "REGIONTAG_FLOWER_LOGIN": f"operator:{secrets.token_hex(16)}",
    }
    settings = generated | {name: value for name, value in read_settings(project / ".env").items() if value}
    if address:
        make_certificates(folder, address)
        settings["CLUSTER_ADDRESS"] = address
        if not _uses_tls(settings):
            files = settings.get("COMPOSE_FILE", "docker-compose.yml")
            settings["COMPOSE_FILE"] = f"{files}:{_TLS_OVERLAY}"
    write_settings(project / ".env", settings)
    write_settings(project / "deploy" / "kubernetes" / ".env", {name: settings[name] for name in generated})
    operator = _keys("regiontag", settings["MINIO_ROOT_PASSWORD"]) | {"REGIONTAG_WORKER_USER": WORKER_USER}
    write_settings(folder / "client.env", _connection(settings, str(folder / "ca.crt")) | operator)
    print(f"The passwords are in {project / '.env'}. After `docker compose up`, use the cluster with:")
    print(f"  {loading_command(folder / 'client.env')}")
    if _uses_tls(settings):
        limited = _keys(WORKER_USER, settings["MINIO_WORKER_PASSWORD"])
        write_settings(folder / "worker.env", _connection(settings, _AUTHORITY_ON_WORKERS) | limited)
        print(f"To add a host, copy worker.env and ca.crt from {folder} to its /etc/regiontag.")


def _keys(user: str, password: str) -> dict[str, str]:
    return {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password}


def _uses_tls(settings: Mapping[str, str]) -> bool:
    return _TLS_OVERLAY in settings.get("COMPOSE_FILE", "")


def _connection(settings: Mapping[str, str], authority: str) -> dict[str, str]:
    """What a command or a worker outside the containers needs, but for its S3 keys."""
    host = settings.get("CLUSTER_ADDRESS", "127.0.0.1")
    redis = f":{settings['REDIS_PASSWORD']}@{host}:{settings.get('REDIS_PORT', 6379)}/0"
    s3 = f"{host}:{settings.get('S3_PORT', 9000)}"
    common = {"REGIONTAG_COLLECTION": settings.get("CLUSTER_COLLECTION", "s3://regiontag/main")}
    common |= {name: value for name, value in settings.items() if name == "REGIONTAG_TASK_TIME_LIMIT"}
    if not _uses_tls(settings):
        return common | {"REGIONTAG_BROKER": f"redis://{redis}", "AWS_ENDPOINT_URL": f"http://{s3}"}
    return common | {
        "REGIONTAG_BROKER": f"rediss://{redis}?ssl_ca_certs={quote(authority)}",
        "AWS_ENDPOINT_URL": f"https://{s3}",
        "AWS_CA_BUNDLE": authority,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m deploy.make_secrets", description=__doc__)
    parser.add_argument(
        "--address",
        type=ipaddress.IPv4Address,
        help="this host's IPv4 address: Redis and MinIO are published there, with TLS and a new certificate",
    )
    address = parser.parse_args().address
    if address and address.is_unspecified:
        parser.error("--address goes into the certificate, so it must be the one that other hosts connect to")
    make_secrets(Path(__file__).resolve().parents[1], address and str(address))


if __name__ == "__main__":
    main()
