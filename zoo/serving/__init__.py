"""Export for TF Serving, and the requests that it takes."""

from oncozoo.serving.requests import Request, instructions, request
from oncozoo.serving.saved_model import export

__all__ = ["Request", "export", "instructions", "request"]
