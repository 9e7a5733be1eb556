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

# A decoder that is strict about UTF-8 must take each error, wherever its text was cut.
for method, args in [("fail", [b"\xff\xe2\x82"]), ("fail", ["\u20ac" * 30000]), ("\u20ac" * 50, [])]:
    try:
        session.request(method, *args)
    except RuntimeError as error:
        print(ascii(str(error)[:1]), len(str(error).encode("utf-8", "strict")) <= 65536)

# The server calls back, and then tells this side to stop.
session.request("call_me", async_=True)
session.run(lambda method, args: args[0] * 2, lambda method, args: session.stop())
