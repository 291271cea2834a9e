"""Version 2 of the cascade. Beside the query, it judges refusals and what the user was told."""
