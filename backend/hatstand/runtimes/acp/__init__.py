"""External agents, run as processes that speak the Agent Client Protocol."""
