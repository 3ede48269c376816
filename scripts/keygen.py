"""mpc keygen: make a party's key."""

import click

import mpc.cli
from mpc.files.parties import save_key
from transport.keys import Key
from transport.parties import NAME


@click.command("keygen", cls=mpc.cli.Command)
@click.argument("name")
@click.option("-o", "--output", metavar="FILE", help="The key file.  [default: NAME.key]")
def main(name: str, output: str | None) -> None:
    """Write a new secret key to NAME.key, and print its public key for the parties file."""
    if not NAME.fullmatch(name):
        raise mpc.InputError(
            "A party's name starts with a letter, and has up to 40 letters, digits, - and _. "
            "To choose the file, use -o."
        )
    key, path = Key.generate(), f"{name}.key" if output is None else output
    save_key(key, path)
    click.echo(f"Wrote {path}. Keep it secret, and give the others this public key:", err=True)
    click.echo(key.public.hex())


if __name__ == "__main__":
    main()
