"""Layer 2 of the audit: what many submissions and their verdicts say about one gold."""

from rose.audit.inquiry import Evidence, Inquiry


def pool_evidence(inquiry: Inquiry) -> list[Evidence]:
    tagged = {result.query_digest: result for result in inquiry.judged if "GoldX" in result.tags}
    return [
        Evidence(layer="pool", kind="tagged-wrong", text=r.reason, suggests="GoldX", strength=0.4)
        for r in tagged.values()
    ]
