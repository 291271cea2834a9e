"""Several candidate answers to one question: Pass@k, and Majority@k by vote."""
