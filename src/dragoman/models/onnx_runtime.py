"""Sessions of ONNX Runtime."""

from pathlib import Path

import onnxruntime


def onnx_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(str(path), session_options(threads), ["CPUExecutionProvider"])


def session_options(threads: int) -> onnxruntime.SessionOptions:
    onnxruntime.disable_telemetry_events()  # In case the program loaded it before Dragoman.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # A thread that spins while it waits takes a core from the next model in the graph.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options
