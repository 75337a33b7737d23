"""What keeps an installation running: the scheduler, notifications, health and metrics."""
