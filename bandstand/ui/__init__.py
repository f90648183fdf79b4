"""The studio: a Gradio page, the routes behind it, and three endpoints for programs."""

from bandstand.ui.page import launch

__all__ = ["launch"]
