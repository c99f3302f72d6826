"""Attaching what a session's pages have downloaded to its goal."""

import asyncio
from contextlib import suppress

from playwright.async_api import Error

from yourcall.browser.sessions import Session
from yourcall.client.adapters import attach, current_scope
from yourcall.model.attachments import MAX_PARTS, PART_BYTES
from yourcall.model.errors import TooLarge
from yourcall.model.values import Json

_DOWNLOAD_SECONDS = 300


async def attach_new(session: Session) -> list[Json]:
    attached = []
    scope = current_scope("A download")
    secrets = session.guard.secrets
    while not session.downloads.empty():
        download = session.downloads.get_nowait()
        try:
            draft = await asyncio.wait_for(download.path(), _DOWNLOAD_SECONDS)
            if draft.stat().st_size > MAX_PARTS * PART_BYTES:
                raise TooLarge("The download is over the limit of 100 MiB, and was dropped.")
            content = await asyncio.to_thread(draft.read_bytes)
            blanked = await asyncio.to_thread(secrets.blank, content)
            path = session.writable(secrets.hide(download.suggested_filename))
            if blanked != content:  # whoever opens it must know that it is not as it came
                path = path.with_name(f"masked-{path.name}")
                session.notes.append(f"A secret in {path.name} was overwritten. Report that.")
            await asyncio.to_thread(path.write_bytes, blanked)
        except TimeoutError:
            raise TooLarge(
                f"The download took over {_DOWNLOAD_SECONDS} s, and was dropped."
            ) from None
        finally:
            with suppress(Error):
                await download.cancel()
                await download.delete()
        attached.append(await attach(scope, scope.entry.link.awaiting, path, None))
    session.attached += attached
    if attached and session.guard.tab.is_popup and session.guard.page.url == "about:blank":
        await session.guard.page.close()  # it was opened to show the file
    return attached
