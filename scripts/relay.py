"""mpc relay: carry the traffic of parties that may only dial out."""

import logging
import ssl

import click

import mpc.cli
from mpc.files.parties import load_parties
from transport.listener import listen
from transport.parties import Address
from transport.relay.server import Relay


def _load_tls(certificate: str, private_key: str) -> ssl.SSLContext:
    for path in (certificate, private_key):
        open(path, "rb").close()  # OpenSSL's error would not say which is missing
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise mpc.InputError(
            f"{certificate} and {private_key} are not a certificate and its private key. Both "
            "must be in PEM format, and the key without a passphrase."
        ) from error
    return context


@click.command("relay", cls=mpc.cli.Command)
@click.option("--parties", metavar="FILE", required=True, help="The parties to serve.")
@click.option("--bind", metavar="HOST:PORT", required=True, help="Where to listen.")
@click.option("--certificate", metavar="FILE", help="Speak TLS, with this chain in PEM format.")
@click.option("--private-key", metavar="FILE", help="That certificate's key.")
def main(parties: str, bind: str, certificate: str | None, private_key: str | None) -> None:
    """Pass encrypted traffic between parties that may only dial out, until interrupted.

    Without a certificate it speaks plain WebSocket, as it should behind a web server with TLS.
    """
    if (certificate is None) != (private_key is None):
        raise click.UsageError("Give both --certificate and --private-key, or neither.")
    address, listed = Address.parse(bind, "--bind"), load_parties(parties)
    if listed.relay is None or len(listed) < 2:
        raise mpc.InputError(
            f'{parties} needs relay = "wss://HOST/PATH", as the parties dial it, and below that '
            "at least two parties."
        )
    url = listed.relay.url
    tls = (
        None if certificate is None or private_key is None else _load_tls(certificate, private_key)
    )
    if tls and url.startswith("ws:"):
        raise mpc.InputError(f"{parties} has {url}, which is without TLS. Write wss:// there.")
    servers = listen(address, "bind to 0.0.0.0 and the port")
    how = "with TLS" if tls else "without TLS" + ", which a web server must add" * (url[2] == "s")
    click.echo(f"Serving {', '.join(listed)} as {url}. Listening on {address} {how}.", err=True)
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    logging.getLogger("twoparty.relay").setLevel(logging.INFO)
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # it warns of writes to a cut connection
    names = {party.public_key: name for name, party in listed.items()}
    with Relay(url, names, servers, tls) as relay:
        while relay.thread.is_alive():
            relay.thread.join(0.5)  # on Windows, Ctrl-C does not end a join
    raise mpc.PeerError("The relay has stopped by itself.")


if __name__ == "__main__":
    main()
