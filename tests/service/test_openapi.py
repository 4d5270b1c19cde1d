import os
import subprocess
import sys

import jsonschema_rs
import pytest

from tests.service.rig import Rig, ok

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "10")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Most requests name a model and a stream that exist, or they would all stop at 404.
CONFIG = """
[dictionaries]
models = { values = ["pumps"] }
streams = { values = ["pump 7", "teacher"] }
labels = { values = [1, 2, 3] }
classes = { values = ["leak", "normal"] }

[parameters]
"path.model" = { dictionary = "models", probability = 0.9 }
"query.bucket" = { dictionary = "models", probability = 0.9 }
"query.db" = { dictionary = "models", probability = 0.9 }
"path.name" = { dictionary = "classes", probability = 0.8 }
"path.stream" = { dictionary = "streams", probability = 0.8 }
"path.id" = { dictionary = "labels", probability = 0.8 }
"""


@pytest.fixture(scope="module")
def document(http):
    return ok(http.get("/openapi.json"))


def test_every_json_body_has_examples_that_fit_its_schema(document):
    operations = [operation for methods in document["paths"].values() for operation in methods.values()]
    bodies = [
        operation.get("requestBody", {}).get("content", {}).get("application/json")
        for operation in operations
    ]
    bodies = [body for body in bodies if body]
    assert len(bodies) >= 10
    for body in bodies:
        validator = jsonschema_rs.validator_for(body["schema"] | {"components": document["components"]})
        assert body["examples"]
        for example in body["examples"].values():
            validator.validate(example["value"])


def test_schemathesis_finds_no_5xx_and_no_reply_outside_the_document(start_server, rig_on, tmp_path):
    server = start_server()
    rig = Rig(rig_on(server).http, "pumps").create().teach()
    rig.send(0, 20, "leak", "pump 7")
    assert rig.get("/alarms")["alarms"]
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        CHECKS,
    ]
    command += ["--max-examples", EXAMPLES, "--seed", "1", "--no-color", "--suppress-health-check", "all"]
    # The event stream never ends. Deleting comes last, so that it does not take the model from the rest.
    deletions = ["delete_model", "delete_stream"]
    first = [f"--exclude-operation-id={name}" for name in ("listen", *deletions)]
    for selection in (first, [f"--include-operation-id={name}" for name in deletions]):
        run = subprocess.run([*command, *selection], cwd=tmp_path, capture_output=True, text=True)
        print(run.stdout)
        assert run.returncode == 0, run.stderr
    server.stop()
    assert "Traceback" not in server.log, server.log
