"""OpenSSH's detached signatures (PROTOCOL.sshsig), and its allowed_signers file."""
