"""`mpc keygen`."""

import stat

from mpc.files.parties import load_key
from tests.scripts.operators import site_fixture  # noqa: F401


def test_it_writes_a_private_file_and_prints_only_the_public_key(site):
    keygen = site.start("keygen", "carol", umask=0).ends(0, "carol.key")
    key = load_key(site.folder / "carol.key")
    assert keygen.out == f"{key.public.hex()}\n"
    assert key.secret.hex() not in keygen.err
    assert stat.S_IMODE((site.folder / "carol.key").stat().st_mode) == 0o600


def test_it_never_overwrites_a_key_or_follows_a_link(site):
    (site.folder / "carol.key").symlink_to("elsewhere")
    for words in (["alice"], ["carol"], ["dave", "-o", "alice.key"]):
        assert site.start("keygen", *words).ends(2, "a key is never overwritten").out == ""
    assert load_key(site.folder / "alice.key") == site.keys["alice"]
    assert site.outputs() == []


def test_a_bad_name_or_folder_is_explained(site):
    site.start("keygen", "../alice").ends(2, "A party's name starts with a letter")
    site.start("keygen", "carol", "-o", "missing/c.key").ends(2, "Cannot write missing/c.key")


def test_a_key_that_cannot_be_written_leaves_no_file(site):
    no_room = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]
    assert site.start("keygen", "carol", prefix=no_room).ends(2, "Cannot write carol.key").out == ""
    assert not (site.folder / "carol.key").exists()
