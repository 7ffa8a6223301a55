"""`membrick hook`: one JSON object in, one out."""
