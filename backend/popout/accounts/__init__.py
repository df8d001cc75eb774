"""Experimenters: their accounts, credentials, invitations and audit log."""
