"""A team's notes: their files in a checkout, and the store that mirrors them."""
