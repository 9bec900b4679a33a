"""The routes that back up and restore a running central."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.jobs.runner import Work
from graphium.catalog import audit, backup
from graphium.models.accounts import Role
from graphium.web.authorization import Caller, guarded

_LARGEST_BACKUP = 1 << 40


def backup_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Backups", whole_server=True)

    async def backup_job(caller: Caller) -> AsyncIterator[Work]:
        """Lasts until the reply has been sent, and keeps clean-up from deleting any file."""
        async with central.workshop.working(jobs.BACKUP, "", None, caller.name) as work:
            yield work

    @router.post("/backup", response_class=StreamingResponse)
    def back_up(work: Annotated[Work, Depends(backup_job)]) -> StreamingResponse:
        """A tar file with the catalog as of one instant and all its files."""
        with central.catalog.exclusive() as connection:  # after this, clean-up sees the job
            audit.record(connection, work.job.account, "back up")
        chunks = backup.back_up(central.catalog, central.files, work.folder)
        headers = {"Content-Disposition": 'attachment; filename="graphium-backup.tar"'}
        return StreamingResponse(chunks, headers=headers, media_type="application/x-tar")

    @router.post("/restore", status_code=204, openapi_extra=uploads.ONE_FILE)
    async def restore(request: Request, caller: Caller) -> None:
        """Fill a central that has no versions from a backup."""
        await asyncio.to_thread(backup.require_empty, central.catalog)
        async with central.workshop.working(jobs.RESTORE, "", None, caller.name) as work:
            upload = await uploads.receive(request, work, _LARGEST_BACKUP)
            await asyncio.to_thread(
                backup.restore,
                upload.files[0],
                central.catalog,
                central.files,
                work.folder,
                caller.name,
            )

    return router
