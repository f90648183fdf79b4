"""The subcommands. They parse arguments and call the library, and hold no musical logic."""
