"""Plans an import: which stream goes where, and which stored models it would replace."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from vffm_worker.admin.commands import Commands
from vffm_worker.admin.store import Store
from vffm_worker.errors import RunError
from vffm_worker.kafka.commands import Import
from vffm_worker.storage.archive import Archive


@dataclass(frozen=True, slots=True)
class Plan:
    commands: Commands
    replaced: int


def plan(store: Store, archive: Archive) -> Plan:
    arriving: dict[int, list[str]] = {}
    for name in archive.places:
        arriving.setdefault(store.home(name), []).append(name)
    replaced = 0
    for number, names in arriving.items():
        recovered = store.load(number)
        streams = recovered.partition.streams
        if conflicts := store.settings.policy.conflicts(streams.policy):
            raise RunError(
                f"the stored state has other settings than this command: {'; '.join(conflicts)}. "
                "Give it the workers' settings, or run `vffm state reset --all` first"
            )
        if recovered.position and recovered.position.partition_count != len(store.numbers):
            raise RunError("`vffm state repartition` was interrupted; run it again first")
        replaced += sum(name in streams.slot_of for name in names)

    def imports(names: list[str]) -> Iterator[Import]:
        return map(Import, archive.snapshots(names))

    return Plan({number: partial(imports, names) for number, names in arriving.items()}, replaced)
