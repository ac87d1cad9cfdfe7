"""Offline rendering, training and export of the model that boardwatch ships."""

import os

# ONNX Runtime sends telemetry as soon as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
