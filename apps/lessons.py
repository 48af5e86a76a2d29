"""The lessons for `panel serve apps/lessons.py`. Each has its own link, as in /lessons?lesson=3."""

from tensorviz.dashboard.app import Dashboard
from tensorviz.dashboard.host import Host

Dashboard(Host()).go("Lessons").attach().servable()
