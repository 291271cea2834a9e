"""How well a judge agrees with labels, and whether it may become the official one."""
