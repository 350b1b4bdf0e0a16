"""Translates an ONNX graph for LiteRT, which starts each operation in a small part of ONNX Runtime's time."""
