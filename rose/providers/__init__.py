"""Gets a model's reply to a request: from the store, a live provider or a batch file."""
