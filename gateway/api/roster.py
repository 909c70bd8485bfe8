"""The roster, as a file."""

from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, Field

from gateway.api.operations import Operation
from gateway.api.requests import records_of
from gateway.roster.exporting import Format, export_roster
from gateway.roster.importing import import_roster
from gateway.roster.sheets import LARGEST

_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

routes = web.RouteTableDef()


class _Import(BaseModel):
    dry_run: bool = False
    encoding: Annotated[str, Field(pattern="^[ -~]+$", examples=["utf-8"])] | None = None


class _Export(BaseModel):
    format: Format = "csv"


@routes.post("/v1/roster")
@Operation("Import a roster, as CSV or xlsx", largest=LARGEST)
async def import_roster_file(request: web.Request, query: _Import, body: bytes) -> object:
    return await import_roster(records_of(request), body, **dict(query))


@routes.get("/v1/roster")
@Operation("Export the roster", media=tuple(_TYPES.values()))
async def export_roster_file(request: web.Request, query: _Export) -> web.Response:
    return web.Response(
        body=await export_roster(records_of(request).people, query.format),
        content_type=_TYPES[query.format],
        headers={"Content-Disposition": f'attachment; filename="roster.{query.format}"'},
    )
