"""Fitted models in other formats: SQL, ONNX, JSON and Graphviz DOT."""

from gputree.export.dot import to_dot
from gputree.export.json_text import to_json
from gputree.export.onnx_model import to_onnx
from gputree.export.sql import to_sql

__all__ = ["to_dot", "to_json", "to_onnx", "to_sql"]
