"""The deployment's files, as far as they can be checked without a container engine."""

import asyncio
import json
import re
import subprocess

import pytest
import yaml
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from central_server.settings import CentralSettings
from satellite_server.settings import SatelliteSettings
from tests.support.needs import ROOT, program
from tests.system.operations.shipped import TUTORIAL

SETTINGS = {"graphium-central": CentralSettings, "graphium-satellite": SatelliteSettings}
IMAGE = dict(re.findall(r"(GRAPHIUM_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))


def run(name, *arguments):
    command = [program(name), *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_container(command, variables, files, folder):
    """Its server must know every variable, find every file, and lack no setting."""
    settings, secret = SETTINGS[command], folder / "secret"
    secret.write_text("secret")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (IMAGE | variables).items():
            if name.endswith("_FILE"):
                assert value in files, name
            if name.startswith("GRAPHIUM_"):
                option = name.removeprefix("GRAPHIUM_").lower()
                assert {option, option.removesuffix("_file")} & settings.model_fields.keys(), name
                patch.setenv(name, str(secret) if name.endswith("_FILE") else value)
        return settings()


def client_seen(trusted, peer):
    """Return whom a server takes for the client, if `peer` says that it forwards for another."""
    scope = {"type": "http", "client": (peer, 1), "headers": [(b"x-forwarded-for", b"203.0.113.9")]}
    middleware = ProxyHeadersMiddleware(lambda *_: asyncio.sleep(0), trusted)
    asyncio.run(middleware(scope, None, None))
    return scope["client"][0]


def test_the_dockerfile_passes_its_linter():
    run("tally", "lint", "--slow-checks", "off", "--fail-level", "warning", "Dockerfile")


def test_the_workflow_passes_its_linter():
    run("actionlint", ".github/workflows/image.yml")


def test_the_compose_file_sets_up_its_servers(tmp_path):
    text = run("docker-compose", "--file", TUTORIAL / "compose.yaml", "config", "--format", "json")
    addresses = set()
    for name, service in json.loads(text)["services"].items():
        if service["image"] == "graphium":
            (command,) = service["command"] or ["graphium-central"]
            files = [each["target"] for each in service["secrets"]]
            settings = check_container(command, service["environment"], files, tmp_path)
            addresses.add(f"{name}:{settings.port}")
    assert len(addresses) == 3
    for name in ("nginx.conf", "prometheus.yml"):
        assert set(re.findall(r"[\w-]+:8080", (TUTORIAL / name).read_text())) == addresses


def test_the_kubernetes_manifests_set_up_their_servers(tmp_path):
    manifests = tmp_path / "manifests.yaml"
    manifests.write_text(run("kubectl", "kustomize", TUTORIAL / "kubernetes"))
    run("kubernetes-validate", "--strict", manifests)

    resources = yaml.safe_load_all(manifests.read_text())
    central, satellite = (
        r["spec"]["template"]["spec"] for r in resources if r["kind"] == "Deployment"
    )
    for pod in (central, satellite):
        (container,) = pod["containers"]
        (secrets,) = (each["secret"] for each in pod["volumes"] if each["name"] == "secrets")
        files = [f"/secrets/{each['path']}" for each in secrets["items"]]
        variables = {each["name"]: each.get("value", "pod") for each in container["env"]}
        settings = check_container(container["args"][0], variables, files, tmp_path)
        assert settings.port == container["ports"][0]["containerPort"]
        assert client_seen(variables["FORWARDED_ALLOW_IPS"], "10.42.0.7") == "203.0.113.9"
        assert client_seen(variables["FORWARDED_ALLOW_IPS"], "198.51.100.1") == "198.51.100.1"
    assert container["readinessProbe"]["timeoutSeconds"] > settings.gate_timeout
    lease = f"group set {settings.subscribe} {settings.group} --lease"
    assert lease in satellite["initContainers"][0]["args"][-1]


def test_each_alert_fires_when_it_should_and_has_its_advice():
    tests = ROOT / "tests/system/operations/alerts.yml"
    run("promtool", "check", "rules", "--lint-fatal", TUTORIAL / "alerts.yml")
    run("promtool", "test", "rules", tests)
    alerts = set(re.findall(r"alert: (\w+)", (TUTORIAL / "alerts.yml").read_text()))
    assert set(re.findall(r"alertname: (\w+)", tests.read_text())) == alerts
    advice = (ROOT / "docs/guides/operations.md").read_text()
    assert set(re.findall(r"^\| `(Graphium\w+)`", advice, re.MULTILINE)) == alerts
