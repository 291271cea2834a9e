"""The one set of read-only database tools, which the auditor, the solver, conversations and training share."""
