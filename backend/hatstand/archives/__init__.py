"""Taking data out: exports, profile archives, backups and erasure."""
