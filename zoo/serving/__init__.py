"""Export for TF Serving, and the requests that it takes."""

from oncozoo.serving.pieces import predict_in_pieces
from oncozoo.serving.requests import Request, instructions, request

__all__ = ["Request", "instructions", "predict_in_pieces", "request"]
