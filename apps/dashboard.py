"""The dashboard for `panel serve apps/dashboard.py [--args FOLDER]`.

Other computers may reach such a server, so visitors can open by path only the files in FOLDER.
"""

import sys
from pathlib import Path

from tensorviz.dashboard.app import for_visitor
from tensorviz.dashboard.host import Host

for_visitor(Host(folder=Path(sys.argv[1]) if sys.argv[1:] else None)).servable()
