"""The bundled weights, as a package so that they are found wherever Bandstand is installed."""
