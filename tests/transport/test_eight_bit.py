"""A mailing's text goes unencoded to a relay that takes it so, and encoded to any other."""

from email import message_from_bytes, policy

import pytest

from gateway.message import compose


@pytest.mark.parametrize("offered", [True, False])
async def test_the_text_is_encoded_only_without_8bitmime(office, sink, until, offered):
    relay = await sink()
    greet, options = relay.handle_EHLO, []

    async def ehlo(server, session, envelope, hostname, responses):
        kept = [line for line in responses if offered or "8BITMIME" not in line]
        return await greet(server, session, envelope, hostname, kept)

    async def mail(server, session, envelope, address, given):
        envelope.mail_from = address
        options.extend(given)
        return "250 OK"

    relay.handle_EHLO, relay.handle_MAIL = ehlo, mail
    archive = await office(relay={"host": "127.0.0.1", "port": relay.port})
    entry = compose.unencoded("Erdős: E = mc2")
    excerpt = compose.Excerpt(archive.files.save("", entry).digest, 0, len(entry), False)
    archive.post("a@example.org", excerpts=[excerpt], html="<p>")
    archive.deliver()
    await until(lambda: relay.mail)
    raw = relay.mail[0].content
    assert (entry in raw) == (options == ["BODY=8BITMIME"]) == (not raw.isascii()) == offered
    text = message_from_bytes(raw, policy=policy.default).get_body(("plain",)).get_content()
    assert text == "Some text.\r\nErdős: E = mc2\r\n"
