"""An archive among other people: verifying, the CI check, reports, merging, signing, export."""
