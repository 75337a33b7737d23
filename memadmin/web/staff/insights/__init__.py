"""The Insights screen, and the tasks that are saved for evaluations."""
