"""config.toml as people save it, and the pages that are made from the code."""

import re

import pytest

from gateway import config
from gateway.errors import OperatorError
from gateway.jobs import schedule
from tests import reference


def load(tmp_path, text):
    (tmp_path / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return config.load(tmp_path / "config.toml")


def test_a_file_from_windows_gives_the_same_settings(tmp_path):
    text = '[archive]\nname = "Archiv für Eis"\naddress = "Ice@Example.org"\n'
    clean = load(tmp_path, text)
    assert load(tmp_path, "\ufeff" + text.replace("\n", " \r\n")) == clean
    assert (clean.archive.address, clean.archive.data_dir) == ("ice@example.org", tmp_path / "var")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[archive]\nadress = 'a@b'", "archive: unknown key 'adress'; did you mean 'address'"),
        ("[smpt]\nport = 1", "did you mean 'smtp'"),
        ("replies_per_day = 1", "put it under [limits]"),
        ("[smtp]\nport = 99999", "smtp.port"),
        ("[archive]\nname = “Ice”", "line 2"),
        ("[archive]\nname = 'Eis für'".encode("latin-1"), "line 2: not UTF-8"),
        ("[archive]\noperators = 'a@b'", "archive.operators"),
        ("[archive]\noperators = ['a@b, c@d']", "not one plain address"),
        ("[archive]\ntimezone = 'Mars/Olympus'", "archive.timezone"),
        ("[archive]\narxiv_categories = ['maths']", "did you mean 'math'"),
        ("[archive]\nlicenses = 'CC0'", "archive.licenses: write a list in brackets"),
        ("[archive]\nname = Ice", 'as key = "text"'),
        ("[archive]\nname = ' '", "archive.name: this cannot be empty"),
        ("[mailbox]\nhost = 'imap.example.org:993'", "mailbox.host: write only a name"),
        ("[relay]\nhost = 'smtps://example.org'", "relay.host: write only a name"),
        ("[web]\nbase_url = 'example.org'", "web.base_url: write it in full"),
        ("[categories.'Géologie']\nname = 'G'", "categories.Géologie: write a code of unaccented"),
        ("[categories]\nice = 'Glaciology'", "categories.ice: write this as a heading"),
        ("[categories.ice]\nname = 'A'\n[categories.ICE]\nname = 'B'", "differ only in case"),
        ("[mailing]\ntime = '8pm'", "24-hour clock"),
        ("[mailing]\ndays = ['mon-fri']", "mailing.days.0: write each day by itself"),
        ("[mailing]\ndays = ['mon, wed']", "mailing.days.0: write each day by itself"),
        ("[archive]\nendorsed_domains = ['a.org, b.org']", "write each domain by itself"),
        ("[archive]\ndata_dir = '~nobody7/var'", "archive.data_dir: ~nobody7 is no user"),
        ("[smtp]\nhost = 'localhost:25'", "smtp.host: write only an address"),
        ("[web]\nhost = 'localhost:8080'", "web.host: write only an address"),
        ("[web]\nbase_url = 'https://example.org:80a'", "web.base_url: write it in full"),
        ("[web]\nbase_url = 'https:///papers'", "web.base_url: write it in full"),
        ("[web]\nbase_url = 'https://example.org/?a=b'", "web.base_url: write it in full"),
        ("[auth]\ntrusted_peers = ['mx']", "auth.trusted_peers"),
        ("[categories.'math.ag']\nmoderators = ['a@b']", "did you mean 'math.AG'"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, said):
    with pytest.raises(OperatorError, match=re.escape(said)):
        load(tmp_path, text)


@pytest.mark.parametrize("time", ["20:00:00", "'20:00:00'", "'20:00'"])
def test_days_and_times_are_read_as_people_write_them(tmp_path, time):
    settings = load(tmp_path, f"[mailing]\ndays = ['Tues.', 'Wednesday', 'THU']\ntime = {time}")
    when = "cron[day_of_week='tue,wed,thu', hour='20', minute='0']"
    assert str(schedule.trigger("announce", settings)) == when


def test_a_name_is_one_line(tmp_path):
    assert load(tmp_path, "[archive]\nname = '''Ice\nArchive\n'''").archive.name == "Ice Archive"


@pytest.mark.parametrize(("host", "url"), [("::1", "http://[::1]:80"), ("", "http://0.0.0.0:80")])
def test_any_host_to_listen_on_gives_a_valid_url(tmp_path, host, url):
    assert load(tmp_path, f"[web]\nhost = '{host}'\nport = 80").web.url == url


def test_categories_are_all_of_arxivs_a_part_or_ones_own(tmp_path):
    assert len(load(tmp_path, "").taxonomy.categories) > 150
    part = load(tmp_path, "[archive]\narxiv_categories = ['econ', 'hep-th']")
    assert list(part.taxonomy.categories) == ["econ.EM", "econ.GN", "econ.TH", "hep-th"]
    own = load(tmp_path, "[categories.ice]\nname = 'Glaciology'\ndescription = 'Glaciers.'")
    assert own.descriptions == {"ice": "Glaciology. Glaciers."}


def test_every_commented_setting_is_valid_once_uncommented(tmp_path):
    text = re.sub(r"^#(?=\S)", "", reference.commented_settings(), flags=re.M)
    assert load(tmp_path, text).web.url == "https://example.org"


@pytest.mark.parametrize("name", ["docs/commands.md", "docs/settings.md"])
def test_a_reference_page_matches_the_code(name):
    assert (reference.ROOT / name).read_text() == reference.page(name), "run `make reference`"


def test_the_committed_settings_need_no_other_service():
    settings = config.load(reference.ROOT / "config.toml")
    assert (settings.smtp.host, settings.relay) == ("127.0.0.1", None)
