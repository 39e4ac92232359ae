"""One turn from send to finish: queue, approvals, usage and recovery."""
