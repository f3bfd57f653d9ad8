"""The steps of the GitHub action, which action.yml calls by their names."""
