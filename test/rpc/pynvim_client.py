"""Calls an act server through pynvim's own session, and prints what comes back."""

import sys

from pynvim.msgpack_rpc import tcp_session

session = tcp_session("127.0.0.1", int(sys.argv[1]))
session.error_wrapper = lambda error: RuntimeError(error[1])


def show(method, *args):
    try:
        print(repr(session.request(method, *args)))
    except RuntimeError as error:
        print("error:", error)


show("add", 1, 2)
show("echo", {"key": [None, 2.0, b"\xff"]})
show("await")
show("fail", "boom")
show("add", 1)
show("nope")

# The server calls back, and then tells this side to stop.
session.request("call_me", async_=True)
session.run(lambda method, args: args[0] * 2, lambda method, args: session.stop())
