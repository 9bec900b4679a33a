"""Building a view of a version. This runs in a child process and writes only into one folder."""

from functools import partial
from pathlib import Path

from central_server.versions.writing import Built, Predecessor, write_changed, write_whole
from graphium.filters.selection import Selection
from graphium.graph.views import Read
from graphium.models.api import View
from graphium.store.changes import all_rows, changed_ids
from graphium.store.unpacked import Unpacked
from graphium.util.progress import Progress


def build_view(
    view: View, read: Read, folder: Path, previous: Predecessor | None, progress: Progress
) -> Built:
    progress(f"selecting view {view.name}", None)
    return write_whole(Selection(where=view.where, area=view.area).apply(read), folder, previous)


def update_view(
    view: View, old: Path, new: Path, folder: Path, previous: Predecessor, progress: Progress
) -> Built:
    """Build the view of the copy `new`, given that `previous` is the view of the copy `old`."""
    progress(f"selecting view {view.name}", None)
    before, after, selected = Unpacked(old), Unpacked(new), Unpacked(previous.copy)
    selection = Selection(where=view.where, area=view.area)
    if before.table.schema == after.table.schema == selected.table.schema and (
        changes := selection.changes(after.table, changed_ids(before, after), selected.ids)
    ):
        return write_changed(previous, *changes, folder)
    return write_whole(selection.apply(partial(all_rows, after)), folder, previous)
