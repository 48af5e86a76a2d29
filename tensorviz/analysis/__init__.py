"""Questions about fits: which method, which rank, and whether to trust the result."""
