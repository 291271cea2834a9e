"""`rose solve`: drafts answers with a model, by several plans and a vote, and never sees a gold."""
