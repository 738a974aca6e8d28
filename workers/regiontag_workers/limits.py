"""What the local pool and Celery share about processes that die or hang."""

from regiontag_core.settings import time_limit
from regiontag_workers.task import Outcome

#: What a process may take to import, compile and load a model before a task's own clock starts.
START_SECONDS = 300


def crashed(overdue: bool) -> Outcome:
    return Outcome("crashed", f"took over {time_limit():.0f} s" if overdue else "crashed its process")
