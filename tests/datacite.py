"""A stand-in for DataCite's REST API on loopback, which holds each record to the JSON schema."""

import asyncio
from base64 import b64encode
from contextlib import asynccontextmanager

from aiohttp import web
from datacite import schema45

PREFIX, REPOSITORY, PASSWORD = "10.12345", "TEST.ICE", "pässword"


class StandIn:
    def __init__(self):
        self.records, self.puts, self.url = {}, 0, ""
        self.outage = None  # a status for every request
        self.loses_answers = False
        self.working = asyncio.Event()  # while it is clear, a PUT hangs
        self.working.set()

    async def answer(self, request):
        doi = request.match_info["doi"].lower()
        login = b64encode(f"{REPOSITORY}:{PASSWORD}".encode()).decode()
        if self.outage:
            return web.Response(status=self.outage, text="<html>Down</html>")
        if request.headers["Authorization"] != f"Basic {login}":
            return refusal(401, "Bad credentials.")
        if request.method == "GET":
            return self.show(doi, 200) if doi in self.records else refusal(404, "Not found")
        self.puts += 1
        data = (await request.json())["data"]
        await self.working.wait()
        if not doi.startswith(f"{PREFIX}/"):
            return refusal(403, "You are not authorized to access this resource.")
        assert (request.content_type, data["type"]) == ("application/vnd.api+json", "dois")
        if errors := [
            error.message for error in schema45.validator.iter_errors(data["attributes"])
        ]:
            return refusal(422, errors[0])
        was = self.records.get(doi, {"state": "draft"})
        moves = {
            "publish": "findable",
            "hide": "draft" if was["state"] == "draft" else "registered",
        }
        status = 200 if doi in self.records else 201
        self.records[doi] = was | data["attributes"] | {"state": moves[data["attributes"]["event"]]}
        return web.Response(status=504) if self.loses_answers else self.show(doi, status)

    async def token(self, request):
        if self.outage:
            return web.Response(status=self.outage)
        login = {"grant_type": "password", "username": REPOSITORY, "password": PASSWORD}
        if dict(await request.post()) != login:
            return refusal(400, "Wrong account ID or password.")
        return web.json_response({"access_token": "token"})

    def show(self, doi, status):
        data = {"id": doi, "type": "dois", "attributes": self.records[doi]}
        return web.json_response({"data": data}, status=status)


def refusal(status, title):
    return web.json_response({"errors": [{"status": str(status), "title": title}]}, status=status)


@asynccontextmanager
async def running():
    stand_in, app = StandIn(), web.Application()
    app.router.add_route("*", "/dois/{doi:.+}", stand_in.answer)
    app.router.add_post("/token", stand_in.token)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    stand_in.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield stand_in
    finally:
        await runner.cleanup()
