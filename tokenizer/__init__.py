"""Music to tokens and back. Nothing here imports torch or gradio."""
