"""Seeded faults on three real brokers. The output must be that of an undisturbed run."""
