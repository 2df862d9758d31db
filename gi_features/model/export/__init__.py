"""Fitted estimators as one ONNX graph."""
