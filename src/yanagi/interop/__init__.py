"""Other libraries' fitted trees, read into yanagi's own format."""
