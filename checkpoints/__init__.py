"""The bundled weights. This file makes them a package, so that the wheel carries them."""
