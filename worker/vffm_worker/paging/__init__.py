"""Delivers pages to Alertmanager, through version 2 of its API.

`monitoring.pages` decides what pages. The loop only writes that into the outbox, and a thread for
each Alertmanager sends from there. So one that is dead or slow holds up nothing else.
"""

from vffm_worker.paging.delivery import deliver

__all__ = ["deliver"]
