"""The routes that back up and restore a running central."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse

from central_server.catalog import jobs
from central_server.central import Central
from central_server.jobs import uploads
from central_server.jobs.runner import RunningJob
from graphium.catalog import audit, backup
from graphium.models.accounts import Role
from graphium.web.authorization import Caller, guarded

_MAX_BACKUP_BYTES = 1 << 40


def backup_routes(central: Central) -> APIRouter:
    router = guarded(Role.OPERATOR, "Backups", whole_server=True)

    async def backup_job(caller: Caller) -> AsyncIterator[RunningJob]:
        """Lasts until the reply has been sent, and keeps clean-up from deleting any file."""
        async with central.job_runner.job(jobs.BACKUP, "", None, caller.name) as job:
            yield job

    @router.post("/backup", response_class=StreamingResponse)
    def back_up(job: Annotated[RunningJob, Depends(backup_job)]) -> StreamingResponse:
        """A tar file with the catalog as of one instant and all its files."""
        with central.catalog.exclusive() as connection:  # after this, clean-up sees the job
            audit.record(connection, job.account, "back up")
        chunks = backup.back_up(central.catalog, central.files, job.folder)
        headers = {"Content-Disposition": 'attachment; filename="graphium-backup.tar"'}
        return StreamingResponse(chunks, headers=headers, media_type="application/x-tar")

    @router.post("/restore", status_code=204, openapi_extra=uploads.ONE_FILE)
    async def restore(request: Request, caller: Caller) -> None:
        """Fill a central that has no versions from a backup."""
        await asyncio.to_thread(backup.require_empty, central.catalog)
        async with central.job_runner.job(jobs.RESTORE, "", None, caller.name) as job:
            upload = await uploads.receive(request, job, _MAX_BACKUP_BYTES)
            work = partial(backup.restore, upload.files[0], central.catalog, central.files)
            await asyncio.to_thread(work, job.folder, caller.name)

    return router
