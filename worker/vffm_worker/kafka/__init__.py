"""The running worker: it joins the group, restores partitions, and commits their work.

Start with `worker`, which has the loop. Operators' commands are in `vffm_worker.admin`.
"""
