"""Django settings, all derived from the environment. docs/settings.md lists the variables."""

from memadmin.settings.base import *  # noqa: F403
from memadmin.settings.database import *  # noqa: F403
from memadmin.settings.dreaming import *  # noqa: F403
from memadmin.settings.notifications import *  # noqa: F403
from memadmin.settings.operations import *  # noqa: F403
from memadmin.settings.search import *  # noqa: F403
from memadmin.settings.security import *  # noqa: F403
from memadmin.settings.sign_in import *  # noqa: F403
