"""Search by meaning."""

from memadmin import environment

EMBEDDING_MODEL = environment.text("MEMADMIN_EMBEDDING_MODEL")
