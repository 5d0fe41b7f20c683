"""Operators' work beside the workers: state commands, `check`, sending and reading topics."""
