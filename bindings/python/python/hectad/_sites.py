"""Predictions and scores, which add columns to a table of sites."""

from collections.abc import Mapping

from ._bridge import Request, is_path
from ._options import FilePath, Frame


def run_table_command(
    command: str, sites: FilePath | Frame, settings: Mapping[str, object]
) -> Frame:
    """The command's own table, unless it went to `out`."""
    reply = Request.create(settings, sites=sites).send(command)
    return reply.frame() if reply.tables else None


def append_result_columns(
    command: str, sites: FilePath | Frame, settings: Mapping[str, object]
) -> Frame:
    """The sites with the command's columns. Only those that it reads are converted."""
    from ._frames import append_columns, materialise_frame, to_table

    def select_required_columns(header: list[str]) -> list[str]:
        reply = Request({**settings, "_header": header}).send("columns_needed")
        return list(reply.fields["needed"])

    if is_path(sites):
        return run_table_command(command, sites, settings)
    sites = materialise_frame(sites)
    request = Request(dict(settings), {"sites": to_table(sites, "sites", select_required_columns)})
    return append_columns(sites, request.send(command).frame())
