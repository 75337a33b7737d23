"""Long work that a person starts: it runs in short steps, shows its progress, and can be cancelled and resumed."""
