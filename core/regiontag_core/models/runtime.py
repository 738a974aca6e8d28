"""Runs a model's graph."""

import functools
from typing import Any

from regiontag_core.models.base import Model


@functools.cache
def session(model: Model) -> Any:
    """On one thread. It is loaded by a process's first call."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The graph is already fused, so searching it for fusions would only slow the start.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.file(), options, providers=["CPUExecutionProvider"])
