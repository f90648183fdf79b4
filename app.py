"""The studio's page. This is the Space's entry point; `bandstand serve` does the same."""

from bandstand.ui import launch

if __name__ == "__main__":
    launch()
