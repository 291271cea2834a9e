"""`rose interact`: a live conversation between a system and a simulated user, judged as it goes."""
