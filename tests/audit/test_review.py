"""Whatever a curator does, a question stays whole and each step can be taken back."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rose.audit.finding import Finding
from rose.audit.review import Decision, Review
from rose.cases import Case, Table
from rose.formats.writing import case_of, record_of

QUERIES = st.sampled_from(["SELECT 1", "SELECT 2", "SELECT 3"])
GOLDS = st.sampled_from([(), ("SELECT 1",), ("SELECT 1", "SELECT 2"), (Table(("n",), ((1,),)),)])


def made(action, **fields):
    return st.builds(Decision, action=st.just(action), author=st.just("ada"), **fields)


CHANGES = st.one_of(
    made("edit", sql=QUERIES, number=st.integers(1, 2)),
    made("add-gold", sql=QUERIES),
    made("remove-gold", number=st.just(2)),
    made("rewrite", question=st.sampled_from([" One? ", "Two?"]), hint=st.sampled_from([None, "", "A hint."])),
    made("dismiss"),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(GOLDS, st.lists(CHANGES | made("undo") | made("note"), max_size=8), CHANGES)
def test_an_undo_restores_the_state_before_and_an_edition_reads_back_the_same(golds, history, change):
    case = Case(question_id=1, db_id="garden", question="One?", golds=golds)
    before = Review(case, Finding.blank(case), history)
    noted = before.after(change).after(Decision(action="note", author="ben", note="Why?"))
    undone = noted.after(Decision(action="undo", author="ada"))
    assert (undone.revised, undone.state, undone.is_undone(change)) == (before.revised, before.state, True)
    assert case_of(record_of(noted.revised)) == noted.revised
    assert len(noted.revised.golds) >= bool(golds)
