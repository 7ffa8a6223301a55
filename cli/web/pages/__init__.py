"""One module for each screen. Each lists its `ROUTES`, and only a `post` route changes anything."""
