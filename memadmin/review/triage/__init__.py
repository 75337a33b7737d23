"""How well the triage rules do: replays, spot checks and error rates."""
