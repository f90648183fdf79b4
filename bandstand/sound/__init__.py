"""Songs as sound: a clip for each track and bar, balanced by role, and mixed into audio files."""
