import re
import shutil
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from deploy.settings_file import loading_command, read_settings, write_settings
from tests.deploy.containers import PROJECT, require, tool

POD_KINDS = ("Deployment", "StatefulSet")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_passwords_are_generated_once_private_and_never_printed(checkout):
    said = checkout.make_secrets()
    first = checkout.passwords
    assert len(set(first)) == 4 and min(map(len, first)) >= 32
    with (checkout.folder / ".env").open("a") as file:
        file.write("WORKERS=3\nREDIS_PORT=7000\n")
    said += checkout.make_secrets()
    assert checkout.passwords == first and checkout.settings["WORKERS"] == "3"
    assert checkout.client["REGIONTAG_BROKER"] == f"redis://:{first[0]}@127.0.0.1:7000/0"
    assert not any(password in said for password in first)
    for name in (".env", ".secrets/client.env", "deploy/kubernetes/.env"):
        assert mode(checkout.folder / name) == 0o600
    assert mode(checkout.folder / ".secrets") == 0o700
    (checkout.folder / ".env").unlink()
    checkout.make_secrets()
    assert not set(checkout.passwords) & set(first)


def test_a_shell_reads_a_settings_file_as_it_was_written(tmp_path):
    path, value = tmp_path / "my cluster" / "client.env", "rediss://h/0?a=/b c&d=$HOME#e"
    write_settings(path, {"URL": value})
    shown = subprocess.check_output(["sh", "-c", f"{loading_command(path)}; printenv URL"], text=True)
    assert shown == value + "\n" and read_settings(path) == {"URL": value}


def test_compose_has_no_default_password(checkout):
    done = checkout.run(tool("docker-compose"), "config")
    assert done.returncode and "run make secrets" in done.stderr


def test_compose_services_restart_are_checked_and_stay_on_loopback(checkout):
    checkout.make_secrets()
    found = checkout.compose(WORKERS="3", MINIO_IMAGE="example/minio:1")["services"]
    assert found.pop("grant")["restart"] == "no"
    assert set(found) == {"redis", "minio", "coordinator", "worker", "flower"}
    for service in found.values():
        assert (
            service["restart"] == "unless-stopped" and service["healthcheck"]["test"] and service["volumes"]
        )
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    assert found["worker"]["deploy"]["replicas"] == 3 and "ports" not in found["worker"]
    assert found["minio"]["image"] == "example/minio:1"


def test_an_address_publishes_only_redis_and_minio_and_only_with_tls(checkout):
    require("openssl")
    checkout.make_secrets("--address", "127.0.0.2")
    authority = (checkout.folder / ".secrets/ca.crt").read_text()
    checkout.make_secrets("--address", "127.0.0.3")
    assert (checkout.folder / ".secrets/ca.crt").read_text() == authority
    found = checkout.compose()["services"]
    published = {name: port["host_ip"] for name in found for port in found[name].get("ports", [])}
    assert published == {
        "redis": "127.0.0.3",
        "minio": "127.0.0.3",
        "coordinator": "127.0.0.1",
        "flower": "127.0.0.1",
    }
    added = checkout.compose(
        "--file", "deploy/compose.worker.yml", WORKER_CONFIG=f"{checkout.folder}/.secrets"
    )
    for worker, redis in ((found["worker"], "redis"), (added["services"]["worker"], "127.0.0.3")):
        settings, (secret,) = worker["environment"], worker["secrets"]
        assert re.fullmatch(
            rf"rediss://:\w+@{redis}:6379/0\?ssl_ca_certs={secret['target']}", settings["REGIONTAG_BROKER"]
        )
        assert settings["AWS_ENDPOINT_URL"].startswith("https://")
        assert settings["AWS_CA_BUNDLE"] == secret["target"]


def test_only_minio_and_the_grant_step_get_the_root_password(checkout):
    require("openssl")
    checkout.make_secrets("--address", "127.0.0.1")
    root, limited = (checkout.settings[f"MINIO_{user}_PASSWORD"] for user in ("ROOT", "WORKER"))
    services = checkout.compose()["services"]
    assert {name for name in services if root in str(services[name])} == {"minio", "grant"}
    for name in ("worker", "coordinator"):
        assert services[name]["environment"]["AWS_SECRET_ACCESS_KEY"] == limited
        assert services[name]["depends_on"]["grant"]["condition"] == "service_completed_successfully"
    # The systemd unit and the Compose file of a further host both read this file.
    remote = read_settings(checkout.folder / ".secrets/worker.env")
    assert root not in str(remote)
    assert (remote["AWS_ACCESS_KEY_ID"], remote["AWS_SECRET_ACCESS_KEY"]) == ("regiontag-worker", limited)
    objects = checkout.kustomize()
    pods = {name: str(each) for (kind, name), each in objects.items() if kind in (*POD_KINDS, "Job")}
    assert {name for name in pods if "MINIO_ROOT_PASSWORD" in pods[name]} == {"minio", "grant"}
    assert {name for name in pods if "MINIO_WORKER_PASSWORD" in pods[name]} == {
        "worker",
        "coordinator",
        "grant",
    }
    job = objects["Job", "grant"]
    assert (
        job["apiVersion"] == "batch/v1" and job["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"]
    )


def test_the_image_gets_all_that_the_package_needs_and_is_not_root():
    rules = [line for line in (PROJECT / ".dockerignore").read_text().splitlines() if line[0] != "#"]
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    needed = {Path(folder).parts[0] for folder in project["tool"]["setuptools"]["package-dir"].values()}
    needed |= {"pyproject.toml", "constraints.txt", "LICENSE", project["project"]["readme"]}
    assert rules[0] == "*" and {rule[1:] for rule in rules if rule[0] == "!"} == needed
    assert re.findall(r"^USER (\d+)", (PROJECT / "deploy/Dockerfile").read_text(), re.M) == ["10001"]


def test_systemd_accepts_the_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    unit, text = (
        tmp_path / "regiontag-worker.service",
        (PROJECT / "deploy/regiontag-worker.service").read_text(),
    )
    unit.write_text(text.replace("/opt/regiontag/bin", str(Path(sys.executable).parent)))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


def test_kubernetes_pods_are_unprivileged_and_find_their_settings(checkout):
    checkout.make_secrets()
    found = checkout.kustomize()
    pods = {
        name: each["spec"]["template"]["spec"] for (kind, name), each in found.items() if kind in POD_KINDS
    }
    assert set(pods) == {"redis", "minio", "coordinator", "worker", "flower"}
    for pod in pods.values():
        (container,) = pod["containers"]
        assert (
            pod["securityContext"]["runAsNonRoot"]
            and container["readinessProbe"]
            and ":" in container["image"]
        )
        defined = set()
        for variable in container["env"]:
            if source := variable.get("valueFrom"):
                assert (
                    source["secretKeyRef"]["key"] in found["Secret", source["secretKeyRef"]["name"]]["data"]
                )
            # Kubernetes expands only the variables that come earlier.
            assert set(re.findall(r"\$\((\w+)\)", variable.get("value", ""))) <= defined
            defined.add(variable["name"])
        assert all(
            ("ConfigMap", each["configMapRef"]["name"]) in found for each in container.get("envFrom", [])
        )
    assert all("type" not in each["spec"] for (kind, _), each in found.items() if kind == "Service")
    assert not any(password in str(pods) for password in checkout.passwords)
