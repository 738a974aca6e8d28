"""A bad setting is refused by name, before any work, and without showing a password."""

import pytest

from regiontag import Collection, RegiontagError
from tests.support import run

SECRET = "hunter2secret"
#: Nothing listens on port 1, and nothing may be asked before the refusal.
BROKER = f"redis://:{SECRET}@127.0.0.1:1/0"
BUCKET = {
    "REGIONTAG_COLLECTION": "s3://bucket/tags",
    "AWS_ENDPOINT_URL": "https://127.0.0.1:1",
    "AWS_ACCESS_KEY_ID": "user",
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_REGION": "",
}
BAD = {
    "REGIONTAG_TASK_TIME_LIMIT": ["2m", "0", "-5", "nan", "inf", "1e12"],
    "REGIONTAG_PROCESSES": ["0", "-1", "two", "1.5"],
    "REGIONTAG_COLLECTION": [" ", "s3://", "s3:/bucket", "gs://bucket", f"s3://a:{SECRET}@bucket", __file__],
    "REGIONTAG_BROKER": [
        "127.0.0.1:1",
        f"amqp://a:{SECRET}@127.0.0.1:1",
        f"redis://:{SECRET}/x@127.0.0.1:1/0",
        f"redis://:{SECRET}@127.0.0.1:port",
        f"redis://:{SECRET}@127.0.0.1:1/zero",
        f"{BROKER}\n",
        f"{BROKER}?colour=red",
        f"{BROKER}?socket_timeout=long",
        f"rediss://:{SECRET}@127.0.0.1:1/0?ssl_ca_certs=absent",
    ],
    "REGIONTAG_CACHE": [__file__, f"{__file__}/below"],
    "REGIONTAG_MODEL_DIR": [__file__, "absent"],
    "REGIONTAG_MACHINE": ["a\tb"],
    "AWS_ENDPOINT_URL": [
        "127.0.0.1:1",
        "http://127.0.0.1:port",
        "http://127.0.0.1:1/bucket",
        f"http://a:{SECRET}@127.0.0.1:1",
        "http://[::1",
    ],
    "AWS_ACCESS_KEY_ID": ["", "user\n", "üser"],
    "AWS_SECRET_ACCESS_KEY": ["", f"{SECRET}\r"],
    "AWS_SESSION_TOKEN": [f"{SECRET}\nmore"],
    "AWS_REGION": ["eu west"],
    "AWS_DEFAULT_REGION": ["eu/west"],
    "AWS_CA_BUNDLE": ["absent", __file__],
}


@pytest.mark.parametrize(("name", "value"), [(name, value) for name in BAD for value in BAD[name]])
def test_python_refuses_a_bad_value(name, value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for each in ((BUCKET if name.startswith("AWS") else {}) | {name: value}).items():
        monkeypatch.setenv(*each)
    with pytest.raises(RegiontagError, match=name) as refusal:
        Collection().add(tmp_path)
    assert SECRET not in str(refusal.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("processes", [0, -1, 1.5, "many", True])
def test_python_refuses_a_bad_number_of_processes(processes, tmp_path):
    with pytest.raises(RegiontagError, match="processes must be"):
        Collection(tmp_path, processes=processes)


@pytest.mark.parametrize(
    ("command", "name", "value", "code"),
    [
        ("annotate .", "REGIONTAG_TASK_TIME_LIMIT", "2m", 1),
        ("worker", "REGIONTAG_TASK_TIME_LIMIT", "0", 1),
        ("worker", "REGIONTAG_CONCURRENCY", "many", 2),
        ("worker", "REGIONTAG_SOURCES", "/mnt/my photos", 1),
        ("worker", "AWS_ENDPOINT_URL", "127.0.0.1:1", 1),
        ("worker", "AWS_SECRET_ACCESS_KEY", "", 1),
        ("coordinator", "REGIONTAG_METRICS_HOST", "http://127.0.0.1", 1),
        ("coordinator", "REGIONTAG_METRICS_PORT", "70000", 2),
        ("flower", "REGIONTAG_FLOWER_HOST", "127.0.0.1/", 1),
        ("flower", "REGIONTAG_FLOWER_LOGIN", SECRET, 1),
        ("serve", "REGIONTAG_TOKEN", f"{SECRET}\n", 1),
    ],
)
def test_a_command_refuses_a_bad_value(command, name, value, code, tmp_path):
    settings = BUCKET | {"REGIONTAG_BROKER": BROKER, name: value}
    said = run(*command.split(), cwd=tmp_path, env=settings, code=code).stderr
    assert name in said and SECRET not in said


def test_empty_values_and_another_programs_aws_settings_are_no_error(tmp_path, monkeypatch):
    for name in BAD:
        monkeypatch.setenv(name, "" if name.startswith("REGIONTAG") else "? ")
    assert Collection(tmp_path / "collection").sources(tmp_path) == [str(tmp_path)]
