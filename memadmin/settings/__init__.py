"""Django settings, all derived from the environment."""

from memadmin.settings.base import *  # noqa: F403
