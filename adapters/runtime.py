"""Opens an ONNX model."""

import os
from pathlib import Path
from typing import Any


def onnx_session(model: Path) -> Any:
    """One thread, because the default is to spin on every core between runs."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
