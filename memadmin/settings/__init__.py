"""Django settings, all derived from the environment. docs/reference/settings.md lists the variables."""

from memadmin.settings.base import *  # noqa: F403
from memadmin.settings.database import *  # noqa: F403
from memadmin.settings.operations import *  # noqa: F403
from memadmin.settings.security import *  # noqa: F403
from memadmin.settings.services import *  # noqa: F403
