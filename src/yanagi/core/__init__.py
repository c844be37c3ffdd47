"""What every package uses: errors, limits, safe writing, progress and the terminal."""
