import asyncio

import pytest

websockets = pytest.importorskip("starlette.websockets")


class Leaving:
    """A page that asks for two frames, and goes some `turns` of the loop after a move."""

    def __init__(self, studio, turns):
        self.studio, self.turns, self.asked = studio, turns, 0
        self.framed = asyncio.Event()

    async def send_text(self, text):
        if text.startswith('{"frame"'):
            self.framed.set()

    async def receive_text(self):
        self.asked += 1
        if self.asked > 1:
            await self.framed.wait()
        if self.asked < 3:
            return "{}"
        await asyncio.sleep(0.03)
        self.studio.wake()
        for _ in range(self.turns):
            await asyncio.sleep(0)
        raise websockets.WebSocketDisconnect


@pytest.mark.parametrize("turns", range(5))
def test_the_link_ends_when_its_page_goes_just_as_a_frame_is_due(studio, turns):
    from emgp.studio.page_link import PageLink

    async def ends():
        link = asyncio.create_task(PageLink(studio, Leaving(studio, turns)).run())
        done, _ = await asyncio.wait([link], timeout=10)
        return [task.result() for task in done]

    assert asyncio.run(ends()) == [None]
