"""One module a paper: its published numbers, claims and figures."""
