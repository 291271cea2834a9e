"""Schemathesis against the live service. ROSE_TEST_EXAMPLES lengthens the campaign."""

import os
import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

EXAMPLES = int(os.environ.get("ROSE_TEST_EXAMPLES", "8"))
WAYS_OUT = "OPENAI_|GEMINI_|GOOGLE_|ROSE_COMPATIBLE_|ROSE_DB_"  # providers' keys and databases' URLs
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


def test_every_json_body_has_an_example_and_every_reply_a_type(embedded):
    document = embedded.ok(embedded.admin.get("/openapi.json"))
    for operation in (each for path in document["paths"].values() for each in path.values()):
        assert list(operation["responses"]["4XX"]["content"]) == ["application/problem+json"]
        success = next(reply for status, reply in operation["responses"].items() if status.startswith("2"))
        assert success["content"].get("application/json", {"schema": True})["schema"], operation["operationId"]
        if body := operation.get("requestBody", {}).get("content", {}).get("application/json"):
            named = body["schema"].get("anyOf", [body["schema"]])[0]  # a body may be optional
            schema = document["components"]["schemas"][named["$ref"].rpartition("/")[2]]
            assert any("examples" in each for each in (schema, *schema["properties"].values())), schema["title"]


def make_harmless(case, api, spare_key):
    """Any judge can only call our own model server, and only a spare key can be changed."""
    if case.path == "/v1/judges" and case.method.upper() == "POST":
        case.body = case.body | {"base_url": api.model.url} if isinstance(case.body, dict) else []
    if case.path == "/v1/keys/{id}":
        case.path_parameters = {"id": spare_key}


def make_real(value, real):
    """Generated ids name nothing, so most requests would get no further than a 404."""
    if isinstance(value, dict):
        return {name: real[name] if name in real else make_real(item, real) for name, item in value.items()}
    return [make_real(item, real) for item in value] if isinstance(value, list) else value


def test_schemathesis_finds_no_server_error(api, cases, unique, request):
    request.addfinalizer(api.restore_official_judge)
    assert not any(re.match(WAYS_OUT, name) for name in api.deployment.environment)
    api.publish(unique, cases)
    client, spare_key = api.new_client("admin"), api.new_client("submitter").get("/v1/me").json()["id"]
    real_path = {"id": api.run(dataset=unique, predictions=cases)["id"], "name": unique, "version": 1, "position": 0}
    api.publish(f"{unique}-ranked", cases[:3])
    api.run(dataset=f"{unique}-ranked", predictions=cases[:3], name="ours")
    board = api.ok(client.post("/v1/leaderboards", json={"name": unique, "dataset": f"{unique}-ranked"}))["id"]
    real_body = {"db_id": "garden", "judge": "offline", "dataset": unique, "model": f"compatible/{unique}"}
    schema = schemathesis.openapi.from_dict(api.ok(client.get("/openapi.json")))
    headers, answered = {"Authorization": client.headers["authorization"]}, set()

    def campaign(operation):
        own = {"id": board} if operation.path.startswith("/v1/leaderboards") else {}
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(modes), st.booleans())
        def probe(case, as_generated):
            if not as_generated:
                case.path_parameters = make_real(case.path_parameters, real_path | own)
                case.query = make_real(case.query, {"system": "ours", "other": "ours", "baseline": real_path["id"]})
                if case.media_type == "application/json":
                    case.body = make_real(case.body, real_body)
            make_harmless(case, api, spare_key)
            response = case.call(base_url=api.url, headers=headers, allow_redirects=False, timeout=120)
            case.validate_response(response, checks=CHECKS)
            answered.add((operation.label, response.status_code // 100))

        probe()

    operations, failures = [result.ok() for result in schema.get_all_operations()], []
    # What is removed or renamed is of no use to the other routes.
    operations.sort(key=lambda each: (each.method.upper() == "DELETE", each.path.endswith("/rename")))
    for operation in operations:
        try:
            campaign(operation)
        except (Exception, BaseExceptionGroup) as error:
            error.add_note(operation.label)
            failures.append(error)
    if failures:
        raise BaseExceptionGroup("Schemathesis found faults", failures)
    assert sum(kind == 2 for _, kind in answered) > len(operations) / 2
    assert {judge["base_url"] for judge in api.ok(client.get("/v1/judges"))["items"]} <= {None, api.model.url}
