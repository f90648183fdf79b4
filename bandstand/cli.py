"""The `bandstand` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from bandstand.commands import bench, evaluate, publish, songs, training
from tokenizer.errors import BandstandError


def parser() -> ArgumentParser:
    root = ArgumentParser(prog="bandstand", description="Type a chart or give a MIDI file, and hear a band play it.")
    commands = root.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for group in (songs, training, evaluate, bench, publish):
        group.add_commands(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except BandstandError as error:
        print(f"bandstand: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
