"""Layer 1 of the audit: what the gold, its question and its data show with no model."""

from rose.audit.inquiry import Evidence, Inquiry


def check_gold(inquiry: Inquiry) -> list[Evidence]:
    if failure := inquiry.gold.failure:
        return [
            Evidence(layer="check", kind="fails", text=f"The gold {failure.message}.", suggests="GoldX", strength=1)
        ]
    return [
        Evidence(
            layer="check", kind=f.kind, text=f.text, suggests="GoldX", sql=f.proof_sql, fix=f.repaired_sql, strength=0.6
        )
        for f in inquiry.gold.findings
        if f.changes_answer
    ]
