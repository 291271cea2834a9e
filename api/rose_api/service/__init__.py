"""What the service keeps and does, apart from HTTP."""
