"""Schemathesis on a real server: no 500, no hang, and every reply is as the schema says."""

import os
import re
import subprocess
import sys

from drills.crowd import UNLIMITED

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Most generated requests name an owner, a path or a source type that gets them turned away at the door.
HOOKS = "drills.api_hooks"


def test_schemathesis(installation, tmp_path, seed, scaled, report, pytestconfig):
    server = installation.serve(**UNLIMITED)
    key = installation.output("key", "add", "support", "--scopes", "read,write,vouch,privacy")
    options = {
        "header": f"Authorization: Bearer {key}",
        "checks": CHECKS,
        "phases": "coverage,fuzzing",
        "mode": "all",
        "max-examples": scaled(60),
        "seed": seed,
        "request-timeout": 60,
        "max-redirects": 0,
        "suppress-health-check": "all",
        "generation-database": "none",
    }
    result = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/openapi.json", "--no-color"]
        + [f"--{name}={value}" for name, value in options.items()],
        env=os.environ
        | {"NO_PROXY": "*", "SCHEMATHESIS_HOOKS": HOOKS, "PYTHONPATH": str(pytestconfig.rootpath)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=1800 * scaled(1),
    )
    assert result.returncode == 0, result.stdout[-12000:] + result.stderr
    assert "Traceback" not in server.log
    statuses = re.findall(r'"status": ?(\d)\d\d', server.log)
    tested, generated = (
        re.search(pattern, result.stdout)[1] for pattern in (r"Tested: (\d+)", r"(\d+) generated")
    )
    assert statuses.count("2") > len(statuses) / 20, "Hardly a request got past the door."
    report(
        f"{tested} calls, {int(generated):,} requests, {statuses.count('2'):,} of them accepted; no failure"
    )
