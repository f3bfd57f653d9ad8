"""An archive among other people: the CI check, merging, signing and exporting."""
