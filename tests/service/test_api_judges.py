from support.scenes import failing, passing, record


def test_a_judge_is_immutable_and_only_admins_see_its_endpoint(api, unique):
    name = api.add_judge(unique)
    assert api.add_judge(unique) == name
    revised = {"model": f"compatible/{unique}", "prover_prompt": "Be brief."}
    assert api.ok(api.admin.post("/v1/judges", json=revised))["name"] == f"{name}-r2"
    assert api.ok(api.admin.get(f"/v1/judges/{name}"))["base_url"] == api.model.url
    for path in ("/v1/judges", f"/v1/judges/{name}"):
        text = api.curator.get(path).text
        assert name in text and api.model.url not in text
    api.refused(api.admin.get("/v1/judges/nobody"), 404)


def test_validation_promotion_and_rollback(api, unique, request):
    request.addfinalizer(api.restore_official_judge)
    # Each prediction matches its gold, so only a judge that reads the question can agree with the labels.
    sql = "SELECT name FROM plant"
    cases = [record(sql, sql, f"{unique} {'yes' if n % 2 else 'no'} {n}", n, label=n % 2) for n in range(6)]
    api.model.script = lambda call: (passing if f"{unique} yes" in call.content else failing)(call)

    def kappa(judge):
        started = api.ok(api.admin.post("/v1/validations", json={"name": unique, "cases": cases, "judge": judge}))
        api.finished(started["id"])
        return api.ok(api.curator.get(f"/v1/validations/{started['id']}"))["measurement"]["kappa"]

    def promote(judge, **body):
        return api.ok(api.admin.post("/v1/promotions", json={"judge": judge, **body}))["promoted"]

    def official():
        return api.ok(api.submitter.post("/v1/score", json=cases[0]))["judge"]

    good = api.add_judge(unique)
    assert (kappa(good), kappa("offline")) == (100, 0)
    assert promote(good) and official() == good
    assert api.ok(api.submitter.get(f"/v1/judges/{good}"))["validated"]
    api.model.script = passing
    weak = api.add_judge(f"{unique}-weak")
    assert kappa(weak) == 0
    assert not promote(weak) and official() == good
    assert promote(weak, force="A trial.") and official() == weak
    for before in (good, "offline"):
        assert api.ok(api.admin.post("/v1/promotions/rollback", json={"reason": "Over."}))["judge"] == before
        assert official() == before
    api.refused(api.admin.post("/v1/promotions/rollback", json={}), 409)
    history = api.ok(api.submitter.get("/v1/promotions"))["items"]
    assert sorted(entry["action"] for entry in history if unique in entry["judge"]) == ["promote"] * 2 + ["rollback"]


def test_recorded_verdicts_are_measured_at_once(api, cases, unique):
    labelled = [case | {"label": n % 2} for n, case in enumerate(cases)]
    verdicts = [{"question_id": n, "score": score} for n, score in enumerate([0, 1, 0, 0])]
    body = {"cases": labelled, "verdicts": verdicts, "judge": unique}
    assert api.ok(api.admin.post("/v1/validations", json=body))["measurement"]["accuracy"] == 75
    assert api.ok(api.submitter.get(f"/v1/judges/{unique}"))["kind"] == "recorded"
    api.refused(api.admin.get(f"/v1/validations/{api.start(cases=cases)}"), 404)
