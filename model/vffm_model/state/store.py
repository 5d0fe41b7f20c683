"""The blocks of many streams, each known by a slot: a small number that is reused.

The stored form of a stream is a header, a directory of its sections, and their bytes. Which
sections have room follows from the header's counts of samples, so it does not depend on
batching.
"""

import struct
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from vffm_model.envelope import NewerFormatError, SnapshotError
from vffm_model.numerics.records import Flags, Floats, Ints
from vffm_model.parameters import MAX_FEATURES
from vffm_model.state.sections import (
    Block,
    Directory,
    Items,
    Layout,
    Roles,
    Section,
    numbers,
    padded,
)

MAGIC = b"SECTIONS"

_HEADER = struct.Struct("<8sHH3Q")  # magic, width, directory's size, counts
_MAX_SAMPLES = 2**53
_Counts = tuple[int, int, int]  # labelled samples; of those, the timed and the late
_FREE: Block = np.empty(0, np.uint8)


class Memory(NamedTuple):
    """What compiled code needs to find some sections of any stream: see `memory.section`."""

    addresses: Ints
    """Of each slot's block."""
    layouts: Ints
    """Each slot's row in `offsets`."""
    offsets: Ints
    """By layout and section: the offset in bytes, and the number of items."""


class _Stage(NamedTuple):
    """What holds for all streams of one width and roles, between two counts that sections await."""

    number: int
    """Of their layout."""
    next_growth: Floats


class Store:
    """`retired` sections are read from what an earlier release stored, and handed to the caller."""

    def __init__(self, sections: Sequence[Section], retired: Sequence[Section] = ()) -> None:
        self._sections, self._retired = tuple(sections), tuple(retired)
        self._named = {section.name: section for section in (*sections, *retired)}
        if len(self._named) < len(sections) + len(retired):
            raise ValueError("two sections have the same name")
        self._roles = {section.role for section in sections} - {""}
        self._layouts: list[Layout] = []
        self._numbers: dict[tuple[int, Roles, tuple[bool, ...]], int] = {}
        dues = ((section.labelled, section.timed, section.late) for section in sections)
        self._dues = [sorted(each) for each in zip(*dues, strict=True)]
        self._stages: dict[tuple[object, ...], _Stage] = {}
        self._offsets: dict[tuple[Section, ...], Ints] = {}
        self._blocks: list[Block] = []
        self._free: list[int] = []
        self._addresses, self._layout_of, self.widths = np.zeros((3, 1), np.int64)
        self._counts = np.zeros((3, 1))
        self._next_growth = np.zeros((3, 1))
        self.nbytes = 0
        """The size of all streams, each counted as it will be when it has every section."""

    def add(
        self,
        width: int,
        contents: Mapping[str, Items] | None = None,
        labelled: int = 0,
        timed: int = 0,
    ) -> int:
        """Start a stream, with these items in the named sections and zeros in the others."""
        _check_width(width)
        counts = labelled, timed, 0
        stage = self._stage(width, frozenset(), counts)
        layout = self._layouts[stage.number]
        block = np.zeros(layout.size, np.uint8)
        for name, items in (contents or {}).items():
            if len(items) and self._named[name] in layout.places:
                layout.view(block, self._named[name])[:] = items
        return self._adopt(block, stage, counts)

    def remove(self, slot: int) -> None:
        self.nbytes -= self._full_size(slot)
        self._blocks[slot], self._addresses[slot] = _FREE, 0
        self._free.append(slot)

    def width(self, slot: int) -> int:
        return self._layout(slot).width

    def widen(self, slot: int, width: int) -> None:
        """Append features, of which nothing is known yet."""
        _check_width(width)
        if width < (before := self.width(slot)):
            raise ValueError(f"a stream of {before} features cannot narrow to {width}")
        self._reshape(slot, width, self.roles(slot))

    def roles(self, slot: int) -> Roles:
        return self._layout(slot).roles

    def have(self, section: Section, slots: Ints) -> Flags:
        """Whether each of these streams has items in a section."""
        found: Flags = self.memory((section,)).offsets[self._layout_of[slots], 0, 1] > 0
        return found

    def set_roles(self, slot: int, roles: Roles) -> None:
        """The sections of roles that it no longer has are lost."""
        if roles != self.roles(slot):
            self._reshape(slot, self.width(slot), roles)

    def named(self, slot: int, name: str) -> Items:
        return self.view(slot, self._named[name])

    def make_finite(self, slot: int) -> None:
        """Zero what arithmetic on a stream's most extreme numbers has left infinite."""
        layout = self._layout(slot)
        for section in layout.places:
            np.nan_to_num(numbers(self.view(slot, section)), copy=False, posinf=0, neginf=0)

    def view(self, slot: int, section: Section) -> Items:
        """A section's items, in place. They stay valid until the stream next grows."""
        return self._layout(slot).view(self._blocks[slot], section)

    def memory(self, sections: tuple[Section, ...]) -> Memory:
        """For compiled code, which knows each of these sections by its position."""
        if sections not in self._offsets:
            offsets = np.zeros((len(self._layouts), len(sections), 2), np.int64)
            for row, layout in zip(offsets, self._layouts, strict=True):
                for entry, section in zip(row, sections, strict=True):
                    if section in layout.places:
                        entry[:] = layout.places[section].start, section.count(layout.width)
            self._offsets[sections] = offsets
        return Memory(self._addresses, self._layout_of, self._offsets[sections])

    def check(self, slots: Ints) -> None:
        """Compiled code follows addresses blindly, so every slot must hold a stream."""
        if len(slots) and not (
            slots.min() >= 0 and slots.max() < len(self._blocks) and self._addresses[slots].all()
        ):
            raise ValueError("a slot holds no stream")

    def make_room(self, slots: Ints, labelled: Flags, timed: Flags) -> None:
        """Count a batch's samples, and add the sections that they bring due."""
        self._count(0, slots[labelled])
        self._count(1, slots[labelled & timed])

    def note_late(self, slots: Ints) -> None:
        """The same for a batch's late labels."""
        self._count(2, slots)

    def dump(self, slot: int) -> bytes:
        layout = self._layout(slot)
        header = _HEADER.pack(MAGIC, layout.width, len(layout.directory), *self._counts_of(slot))
        return b"".join((header, layout.directory, self._blocks[slot][: layout.stored_size].data))

    def load(self, data: bytes | memoryview) -> tuple[int, dict[str, Items]]:
        """Add a dumped stream, and return its slot and any retired sections.

        Raises `SnapshotError` or `NewerFormatError`, changing nothing.
        """
        data = memoryview(data)
        if len(data) < _HEADER.size:
            raise SnapshotError(f"a model cannot be {len(data)} bytes long")
        _, width, size, labelled, timed, late = _HEADER.unpack_from(data)
        counts = labelled, timed, late
        if width > MAX_FEATURES or max(counts) >= _MAX_SAMPLES:
            raise SnapshotError(f"a model cannot have {width} features and {labelled} samples")
        directory, body = data[_HEADER.size :][:size], data[_HEADER.size + size :]
        names = bytes(directory)
        roles = frozenset(each for each in self._roles if f"{each}.".encode() in names)
        stage = self._stage(width, roles, counts)
        layout, retired = self._layouts[stage.number], {}
        if names == layout.directory and len(body) == layout.stored_size:
            block = np.empty(layout.size, np.uint8)
            block.data[: len(body)], block[len(body) :] = body, 0
        else:
            block = np.zeros(layout.size, np.uint8)
            retired = self._read_sections(directory, body, layout, block)
        if not (
            layout.is_finite(block)
            and all(np.isfinite(numbers(each)).all() for each in retired.values())
        ):
            raise SnapshotError("the model holds a number that is not finite")
        return self._adopt(block, stage, counts), retired

    def _count(self, kind: int, slots: Ints) -> None:
        counts = self._counts[kind]
        np.add.at(counts, slots, 1.0)
        for slot in set(slots[counts[slots] >= self._next_growth[kind][slots]].tolist()):
            self._lay_out(slot, self.width(slot), self.roles(slot))

    def _read_sections(
        self, directory: memoryview, body: memoryview, layout: Layout, block: Block
    ) -> dict[str, Items]:
        retired = {}
        try:
            entries = msgspec.msgpack.decode(directory, type=Directory)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise SnapshotError(f"the model's list of sections is damaged: {error}") from None
        sizes = [size for _, _, size in entries]
        if min(sizes, default=0) < 0 or sum(map(padded, sizes)) != len(body):
            raise SnapshotError("the model's sections do not add up to its length")
        for name, version, size in entries:
            section, data = self._upgraded(name, version, bytes(body[:size]), layout.width)
            body = body[padded(size) :]
            needed = section.count(layout.width) * section.item.itemsize
            if len(data) != needed:
                raise SnapshotError(f"{name} is {len(data)} bytes; these parameters need {needed}")
            if section in layout.places:
                block[layout.places[section]] = np.frombuffer(data, np.uint8)
            elif section in self._retired:
                retired[name] = np.frombuffer(data, section.item)
        return retired

    def _upgraded(self, name: str, version: int, data: bytes, width: int) -> tuple[Section, bytes]:
        if (section := self._named.get(name)) is None:
            raise NewerFormatError(f"the model has a section {name!r}, which this release lacks")
        while version in section.upgrades:
            version, data = version + 1, section.upgrades[version](data, width)
        if version != section.version:
            raise NewerFormatError(
                f"{name} has version {version}, and this release reads {section.version}"
            )
        return section, data

    def _reshape(self, slot: int, width: int, roles: Roles) -> None:
        before = self._full_size(slot)
        self._lay_out(slot, width, roles)
        self.nbytes += self._full_size(slot) - before

    def _lay_out(self, slot: int, width: int, roles: Roles) -> None:
        """Move a stream to the layout that its counts, this width and these roles call for."""
        old = self._layout(slot)
        stage = self._stage(width, roles, self._counts_of(slot))
        layout = self._layouts[stage.number]
        block = np.zeros(layout.size, np.uint8)
        for section, place in old.places.items():
            if section not in layout.places:
                continue
            if section.kept and width != old.width:
                kept = section.kept(old.width, width)
                staying = section.staying(old.width, width) if section.staying else slice(None)
                layout.view(block, section)[kept] = self.view(slot, section)[staying]
            else:
                start = layout.places[section].start
                block[start : start + place.stop - place.start] = self._blocks[slot][place]
        self._place(slot, block, stage)

    def _adopt(self, block: Block, stage: _Stage, counts: _Counts) -> int:
        if not self._free:
            if len(self._blocks) == len(self._addresses):
                self._double()
            self._free.append(len(self._blocks))
            self._blocks.append(_FREE)
        slot = self._free.pop()
        self._counts[:, slot] = counts
        self._place(slot, block, stage)
        self.nbytes += self._full_size(slot)
        return slot

    def _double(self) -> None:
        whole = np.array([self._addresses, self._layout_of, self.widths])
        self._addresses, self._layout_of, self.widths = np.hstack([whole, 0 * whole])
        self._counts, self._next_growth = np.tile(self._counts, 2), np.tile(self._next_growth, 2)

    def _place(self, slot: int, block: Block, stage: _Stage) -> None:
        self._blocks[slot], self._addresses[slot] = block, block.ctypes.data
        self._layout_of[slot], self.widths[slot] = stage.number, self._layouts[stage.number].width
        self._next_growth[:, slot] = stage.next_growth

    def _counts_of(self, slot: int) -> _Counts:
        labelled, timed, late = map(int, self._counts[:, slot].tolist())
        return labelled, timed, late

    def _layout(self, slot: int) -> Layout:
        if not 0 <= slot < len(self._blocks) or self._blocks[slot] is _FREE:
            raise ValueError(f"slot {slot} holds no stream")
        return self._layouts[self._layout_of.item(slot)]

    def _stage(self, width: int, roles: Roles, counts: _Counts) -> _Stage:
        key = width, roles, *map(bisect_right, self._dues, counts)
        if key not in self._stages:
            number = self._layout_number(width, roles, counts)
            self._stages[key] = _Stage(number, np.array(self._layouts[number].next_growth(counts)))
        return self._stages[key]

    def _layout_number(self, width: int, roles: Roles, counts: _Counts) -> int:
        labelled, timed, late = counts
        present = [
            labelled >= s.labelled and timed >= s.timed and late >= s.late and s.belongs(roles)
            for s in self._sections
        ]
        if (key := (width, roles, tuple(present))) not in self._numbers:
            self._numbers[key] = len(self._layouts)
            self._layouts.append(Layout(self._sections, width, roles, present))
            self._offsets.clear()
        return self._numbers[key]

    def _full_size(self, slot: int) -> int:
        now, grown = self._layout(slot), (_MAX_SAMPLES, _MAX_SAMPLES, 0)
        return self._layouts[self._stage(now.width, now.roles, grown).number].size


def _check_width(width: int) -> None:
    if not 0 <= width <= MAX_FEATURES:
        raise ValueError(f"a stream has 0 to {MAX_FEATURES} features, not {width}")
