"""The dashboard for `panel serve apps/dashboard.py [--args FOLDER]`.

Other computers may reach such a server, so visitors can open by path only the files in FOLDER.
"""

import sys
from pathlib import Path

from tensorviz.dashboard.app import Dashboard
from tensorviz.dashboard.sources import FileAccess

folder = Path(sys.argv[1]) if sys.argv[1:] else None
Dashboard(access=FileAccess(folder=folder)).attach().servable()
