"""What a partition stores, and how it comes back: snapshots, the journal, recovery, exports."""
