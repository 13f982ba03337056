"""OpenVINO on this processor: which arithmetic is exact here, and running a network from many threads."""

import functools
import platform
import queue
import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np

from streetsense.vision.model.child import Arrays

Precision = Literal["int8", "paired8", "float32"]

# Left to itself OpenVINO picks 16-bit floats on some processors, and results would differ between computers.
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


def import_openvino() -> Any:
    """OpenVINO reports every import to Google Analytics, unless its telemetry package cannot be imported."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def _sums_bytes_exactly() -> bool:
    """Multiply the largest bytes there are: processors without VNNI clip such sums to 16 bits."""
    openvino = import_openvino()
    ops = openvino.opset13
    size = 64
    values = ops.parameter([size, size], np.float32)
    rounded = ops.fake_quantize(values, *np.float32([0, 255, 0, 255]), 256)  # type: ignore[arg-type, misc]
    weights = ops.convert(ops.constant(np.full((size, size), 127, np.int8)), np.float32)
    product = ops.matmul(rounded, ops.multiply(weights, np.full((size, 1), 0.5, np.float32)), False, True)
    compiled = openvino.Core().compile_model(openvino.Model([product], [values]), "CPU", SETTINGS)
    return bool(np.allclose(compiled(np.full((size, size), 255, np.float32))[0], size * 255 * 127 * 0.5))


@functools.cache
def best_precision() -> Precision:
    """The quickest arithmetic that this processor gets right."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return "float32"
    return "int8" if _sums_bytes_exactly() else "paired8"


class CpuNetwork:
    """A converted network that takes one row at a time, so that no result depends on its batch.

    One that `may_round` uses bfloat16 on a processor that has it, which halves its time. Its results then
    differ a little between computers, so this is not for scores.
    """

    def __init__(self, path: Path, *, aim: Literal["THROUGHPUT", "LATENCY"], may_round: bool = False) -> None:
        core = import_openvino().Core()
        settings = SETTINGS | {"PERFORMANCE_HINT": aim}
        has_bfloat16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        # OpenVINO lists it even when ONEDNN_MAX_CPU_ISA forbids it. VNNI, which is older, is really tried.
        if may_round and has_bfloat16 and best_precision() == "int8":
            settings["INFERENCE_PRECISION_HINT"] = "bf16"
        compiled = core.compile_model(path, "CPU", settings)
        self.streams: int = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        # Optimising may give an output more names than the one it was saved with.
        self._outputs = {name: output for output in compiled.outputs for name in output.names}
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self.streams):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, arrays: Arrays) -> Arrays:
        (batch,) = arrays.values()
        results = [self._run(row[None]) for row in batch]
        return {
            name: np.concatenate([row[output] for row in results]) for name, output in self._outputs.items()
        }

    def _run(self, row: np.ndarray) -> Any:
        request = self._idle.get()
        try:
            return request.infer(row)
        finally:
            self._idle.put(request)
