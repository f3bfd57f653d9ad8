"""Who signed a root: OpenSSH's detached signatures, and its allowed_signers file."""
