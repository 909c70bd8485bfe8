"""Runs the schemathesis command, which may reach one address only: `python fuzzer.py URL ...`."""

import sys
from urllib.parse import urlsplit

from schemathesis.cli import schemathesis

if __name__ == "__main__":
    gateway = urlsplit(sys.argv[1])

    def confine(event, arguments):
        if event == "socket.getaddrinfo" or event == "socket.connect":
            address = arguments[1] if event == "socket.connect" else arguments
            if tuple(address[:2]) != (gateway.hostname, gateway.port):
                raise SystemExit(f"The fuzzer tried to reach {address}")

    sys.addaudithook(confine)
    schemathesis(["run", *sys.argv[1:]])
