"""Erasure, its receipts and its ledger; export and backup; what an owner can do in the portal."""
