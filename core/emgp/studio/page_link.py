"""The WebSocket between the studio and its page."""

import asyncio
import json
import logging
from base64 import b64encode
from contextlib import suppress
from typing import Any

from pydantic_core import to_json
from starlette.websockets import WebSocket, WebSocketDisconnect

from emgp.base.errors import EmgpError
from emgp.studio.steps import Studio

log = logging.getLogger("emgp")

REPLACED = 4000
"""The code with which a page is closed when the studio is opened in another."""

_IDLE_SECONDS = 0.5  # between frames while nothing happens
_BREATH_SECONDS = 0.004  # between frames, however much does


class PageLink:
    """Does what one page asks, and sends it frames.

    The page sends `{"id", "do", "with"}` for a command, which is answered by `{"id", "result"}` or
    `{"id", "error"}`, and `{}` for the next frame. So frames never queue: a slow page skips some,
    and one that is gone is noticed.
    """

    def __init__(self, studio: Studio, socket: WebSocket) -> None:
        self._studio, self._socket = studio, socket
        self._wanted, self._new = asyncio.Event(), asyncio.Event()
        self._version, self._columns = -1, 0
        self._connection: object = None
        self._telling = asyncio.Lock()

    async def run(self) -> None:
        """Serves the page until it is gone. A failure ends the link, so the page never waits."""
        loop = asyncio.get_running_loop()
        self._studio.wake = lambda: self._new.is_set() or loop.call_soon_threadsafe(self._new.set)
        self._new.set()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send_frames())
                while True:
                    text = await self._socket.receive_text()
                    self._studio.watch()
                    if text == "{}":
                        self._wanted.set()
                    else:
                        tasks.create_task(self._answer(text))
        except* WebSocketDisconnect:
            pass

    async def replace(self) -> None:
        """Tells the page that another has taken its place."""
        with suppress(RuntimeError, WebSocketDisconnect):
            await self._socket.close(REPLACED)

    async def _send_frames(self) -> None:
        while True:
            await self._wanted.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE_SECONDS):  # `wait_for` can swallow a cancellation
                    await self._new.wait()
            self._wanted.clear()
            self._new.clear()
            await self._tell_state()
            await self._send({"frame": self._frame()})
            await asyncio.sleep(_BREATH_SECONDS)

    async def _tell_state(self) -> None:
        async with self._telling:
            while self._version != self._studio.version:
                self._version = self._studio.version
                await self._send({"state": await asyncio.to_thread(self._studio.state)})

    def _frame(self) -> dict[str, Any]:
        connection = self._studio.connection
        frame = {"job": self._studio.job, "restarted": connection is not self._connection}
        if frame["restarted"]:
            self._connection, self._columns = connection, 0
        if not connection:
            return frame | {"kind": "idle"}
        columns, self._columns = connection.scope.since(self._columns)
        return frame | connection.view | {"columns": b64encode(columns.tobytes()).decode()}

    async def _answer(self, text: str) -> None:
        reply: dict[str, Any] = {"id": None}
        try:
            reply["id"], command, arguments = _parse(text)
            reply["result"] = await asyncio.to_thread(self._studio.call, command, arguments)
        except (EmgpError, OSError) as error:
            reply["error"] = " ".join(str(error).split())
        except Exception as error:
            log.exception("A step has failed.")
            reply["error"] = f"That has failed: {error!r}. The terminal says more."
        await self._tell_state()
        await self._send(reply)

    async def _send(self, message: dict[str, Any]) -> None:
        with suppress(RuntimeError, WebSocketDisconnect):  # the page has just gone
            await self._socket.send_text(to_json(message, inf_nan_mode="null").decode())


def _parse(text: str) -> tuple[int, str, dict[str, Any]]:
    try:
        message = json.loads(text)
        return int(message["id"]), str(message["do"]), dict(message.get("with", {}))
    except (LookupError, TypeError, ValueError):
        raise EmgpError('A command is written {"id": 1, "do": NAME, "with": {...}}.') from None
