"""From a tap on a photo to the next pair, on a phone's screen: `python -m benchmarks.ballot_speed`."""

import io
import os
import platform
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import print_rows
from streetsense.perception.votes.polls import PollPhoto, create_poll
from tests.support.browser import Visit, chromium, serving
from tests.support.made_up_answers import add_answers, sample_of, simulated_votes

TAPS, PAUSE_MS = 20, 700
# Milliseconds until the frame after both new photos can be chosen, and until the server has the vote.
_TAP = """async () => {
    const ballot = document.querySelector(".ss-ballot");
    const said = () => ballot.querySelector("output").textContent;
    const [turn, before, start] = [ballot.dataset.turn, said(), performance.now()];
    const until = async (isSo) => {
        do await new Promise(requestAnimationFrame); while (!isSo());
        await new Promise((done) => setTimeout(done));
        return performance.now() - start;
    };
    ballot.querySelector(".ss-photos button").click();
    return Promise.all([
        until(() => ballot.dataset.turn !== turn && ballot.querySelector(".ss-photos button:enabled")),
        until(() => said() !== before),
    ]);
}"""


def _poll(photos: int, votes: int) -> str:
    """Its pictures are noise, of a real photo's size."""
    rng, sample = np.random.default_rng(0), sample_of(photos)

    def jpeg() -> bytes:
        saved = io.BytesIO()
        Image.fromarray(rng.integers(0, 256, (135, 180, 3), np.uint8)).resize((720, 540)).save(saved, "JPEG")
        return saved.getvalue()

    pictures = (
        PollPhoto(file, row, jpeg()) for file, row in zip(sample.files, sample.embeddings, strict=True)
    )
    poll = create_poll(f"of-{photos}", pictures, is_open=True)
    add_answers(poll, simulated_votes(rng.normal(size=photos), votes))
    return poll.name


def _measure(phone: Visit, photos: int, votes: int) -> list[object]:
    phone.open(f"rate?poll={_poll(photos, votes)}")
    phone.page.get_by_role("button", name="Start").click()
    phone.page.locator(".ss-photos button:enabled").first.wait_for()
    times = []
    for _ in range(TAPS):
        phone.page.wait_for_timeout(PAUSE_MS)
        times.append(phone.page.evaluate(_TAP))
    shown, saved = np.transpose(times)
    return [photos, votes, round(np.median(shown)), round(shown.max()), round(np.median(saved))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["STREETSENSE_HOME"] = home
        with (
            serving(Path(home)) as server,
            chromium() as browser,
            Visit(browser, server.url, width=360, height=640, owner=False) as visit,
        ):
            print_rows(
                f"The ballot, in ms, on {platform.processor() or platform.machine()}",
                ["Photos", "Votes so far", "Next pair, median", "Slowest", "Vote saved, median"],
                (_measure(visit, *size) for size in ((50, 500), (1000, 10_000))),
            )
