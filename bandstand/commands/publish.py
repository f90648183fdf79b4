"""`bandstand publish`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    publish = commands.add_parser("publish", help="upload both models and the studio to the Hugging Face Hub")
    publish.add_argument("--owner", help="an organisation; you, unless given")
    publish.add_argument("--name", default="bandstand", help="the Space's name, which the models' names begin with")
    publish.add_argument("--sympac", type=Path, help="a folder to upload instead of the bundled weights")
    publish.add_argument("--bandcondinet", type=Path, help="likewise")
    publish.add_argument("--private", action="store_true")
    publish.add_argument("--dry-run", action="store_true", help="list what would be uploaded, without going online")
    publish.set_defaults(run=_publish)


def _publish(arguments: Namespace) -> None:
    from bandstand.models import KINDS
    from bandstand.publish import publish, repositories, signed_in_user

    owner = arguments.owner or ("YOUR-NAME" if arguments.dry_run else signed_in_user())
    for repository in repositories(owner, arguments.name, {kind: getattr(arguments, kind) for kind in KINDS}):
        print(f"{repository.kind} {repository.name}: {len(repository.files)} files, {repository.size / 1e6:.1f} MB")
        if arguments.dry_run:
            print(*(f"  {path}" for path in repository.files), sep="\n")
        else:
            print(f"  {publish(repository, arguments.private)}")
