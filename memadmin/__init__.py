"""The store that agents write memories to, and the dashboard where people keep it honest."""
