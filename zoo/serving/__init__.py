"""Export for TF Serving, and the requests that it takes."""

from oncozoo.serving.requests import Request, instructions, request

__all__ = ["Request", "instructions", "request"]
