"""The rules of an audit. This and `format` are the core. Start reading at `steps`."""
