"""The judge, for real, with SmolVLM-256M behind a local endpoint: `python -m benchmarks.small_judge`.

It proves the wiring and the check on position bias. The model is far too small to make anchors.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.measuring import print_rows
from streetsense.perception.judge.client import Endpoint
from streetsense.perception.judge.judging import JudgeRun, run_judge
from streetsense.perception.votes.samples import poll_from_folder
from streetsense.perception.votes.vote_files import read_answers
from streetsense.perception.wording import CRITERIA
from tests.support.chat_server import Request, Response, chat_server, completion
from tests.support.made_up_answers import add_answers

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--photos", type=int, default=10)
    arguments = parser.parse_args()
    rio = arguments.data / "perception" / "rio"
    processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32).eval()

    def answer(request: Request) -> Response:
        content = [part if part["type"] == "text" else {"type": "image"} for part in request.parts]
        prompt = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = processor(text=prompt, images=request.images, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=24, do_sample=False)
        return completion(
            processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        )

    with tempfile.TemporaryDirectory() as home, chat_server(answer) as url:
        os.environ["STREETSENSE_HOME"] = home
        poll, _ = poll_from_folder("rio", rio / "images", arguments.photos)
        add_answers(poll, read_answers(rio / "ratings.csv", poll.sample.files).answers)
        run = JudgeRun(poll, Endpoint(url, MODEL), "safe", CRITERIA["safe"], opponents=2)
        report = run_judge(run, concurrency=1)
        rows = [*report.sentences(), report.objection or "It yields a rating set."]
        rows.append(f"Commonest reply: {run.verdicts()['reason'].mode()[0]!r}")
    print_rows(MODEL, ["Finding"], ([row] for row in rows))


if __name__ == "__main__":
    main()
