"""A client for the HTTP service of a node in a Lab."""

from __future__ import annotations

import http.client
import json
import re
from typing import Any

from lab import PATIENCE, RACK, Lab


class Answer:
    def __init__(self, response: http.client.HTTPResponse) -> None:
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()
        self.text = self.body.decode(errors="replace")


class Web:
    """The service at `url`, which is on loopback."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.port = int(url.rpartition(":")[2])

    def get(self, path: str, method: str = "GET", **headers: str) -> Answer:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, headers=headers)
            return Answer(connection.getresponse())
        finally:
            connection.close()

    def json(self, path: str) -> Any:
        answer = self.get(path)
        assert answer.status == 200, f"{path} gave {answer.status}: {answer.text}"
        return json.loads(answer.body)


def serve(lab: Lab, topology: str = RACK, *options: object, wait: bool = True) -> Web:
    """Starts a node as Lab.start() does, with HTTP on a free port."""
    log = lab.directory / f"node{len(lab.processes)}.log"
    lab.start(topology, "--http", "127.0.0.1:0", *options, wait=wait)
    found = re.search(r"serving (http://\S+)", log.read_text())
    assert found, log.read_text()
    return Web(found[1])
