"""gRPC's interop tests on gRPC's own Python library: the client's cases, and a server."""

import os
import queue
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc import StatusCode

import support
from support import GRPC, PATIENCE, status_of

SERVICE = "grpc.testing.TestService"
INITIAL = ("x-grpc-test-echo-initial", "test_initial_metadata_value")
TRAILING = ("x-grpc-test-echo-trailing-bin", b"\xab\xab\xab")
DETAILS_KEY = "grpc-status-details-bin"
REQUEST_SIZES = [27182, 8, 1828, 45904]
RESPONSE_SIZES = [31415, 9, 2653, 58979]
GZIP = grpc.Compression.Gzip


def holding(size, **fields):
    return {"payload": {"body": bytes(size)}, **fields}


def turn(size, response_size):
    return holding(size, response_parameters=[{"size": response_size}])


class Client:
    """Each case is a method. Python cannot see whether a message came compressed."""

    def __init__(self, connect):
        self._connect = connect
        self._channel = connect()

    def _call(self, name, request, timeout=PATIENCE, **options):
        return GRPC.stub(self._channel, f"{SERVICE}/{name}")(request, timeout=timeout, **options)

    def _large(self, fields=(), **options):
        request = holding(271828, response_size=314159, **dict(fields))
        response, call = GRPC.stub(self._channel, f"{SERVICE}/UnaryCall").with_call(request, PATIENCE, **options)
        assert response.payload.body == bytes(314159)
        return call

    def _duplex(self, **options):
        """The call, and a function that sends a request, or ends them when given None."""
        requests = queue.SimpleQueue()
        return self._call("FullDuplexCall", iter(requests.get, None), **options), requests.put

    def _echoed_status(self, text):
        error = status_of(lambda: self._call("UnaryCall", {"response_status": {"code": 2, "message": text}}))
        assert (error.code(), error.details()) == (StatusCode.UNKNOWN, text), error
        return error

    def empty_unary(self):
        assert self._call("EmptyCall", {}).ByteSize() == 0

    def large_unary(self):
        self._large()

    def client_compressed_unary(self):
        claim = {"expect_compressed": {"value": True}}
        assert status_of(lambda: self._large(claim)).code() == StatusCode.INVALID_ARGUMENT
        self._large(claim, compression=GZIP)
        self._large({"expect_compressed": {"value": False}})

    def server_compressed_unary(self):
        for is_compressed in (True, False):
            self._large({"response_compressed": {"value": is_compressed}})

    def client_streaming(self):
        assert self._call("StreamingInputCall", map(holding, REQUEST_SIZES)).aggregated_payload_size == 74922

    def client_compressed_streaming(self):
        compressed = holding(27182, expect_compressed={"value": True})
        probe = status_of(lambda: self._call("StreamingInputCall", iter([compressed])))
        assert probe.code() == StatusCode.INVALID_ARGUMENT
        # Python has no switch for one request, but gRPC leaves alone what does not shrink.
        plain = {"payload": {"body": os.urandom(45904)}, "expect_compressed": {"value": False}}
        response = self._call("StreamingInputCall", iter([compressed, plain]), compression=GZIP)
        assert response.aggregated_payload_size == 73086

    def _receive(self, wanted):
        responses = self._call("StreamingOutputCall", {"response_parameters": wanted})
        assert [each.payload.body for each in responses] == [bytes(each["size"]) for each in wanted]

    def server_streaming(self):
        self._receive([{"size": size} for size in RESPONSE_SIZES])

    def server_compressed_streaming(self):
        self._receive([{"size": 31415, "compressed": {"value": True}}, {"size": 92653, "compressed": {"value": False}}])

    def ping_pong(self):
        call, send = self._duplex()
        for size, response_size in zip(REQUEST_SIZES, RESPONSE_SIZES):
            send(turn(size, response_size))
            assert next(call).payload.body == bytes(response_size)
        send(None)
        assert not list(call)

    def empty_stream(self):
        assert not list(self._call("FullDuplexCall", iter([])))

    def custom_metadata(self):
        streaming = self._call("FullDuplexCall", iter([turn(271828, 314159)]), metadata=[INITIAL, TRAILING])
        assert len(list(streaming)) == 1
        for call in (self._large(metadata=[INITIAL, TRAILING]), streaming):
            assert INITIAL in call.initial_metadata(), call.initial_metadata()
            assert TRAILING in call.trailing_metadata(), call.trailing_metadata()

    def status_code_and_message(self):
        text = "test status message"
        self._echoed_status(text)
        call = self._call("FullDuplexCall", iter([{"response_status": {"code": 2, "message": text}}]))
        error = status_of(lambda: next(call))
        assert (error.code(), error.details()) == (StatusCode.UNKNOWN, text), error

    def special_status_message(self):
        self._echoed_status("\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n")

    def status_details(self):
        details = dict(self._echoed_status("why").trailing_metadata())[DETAILS_KEY]
        assert details == GRPC.message("grpc.testing.EchoStatus")(code=2, message="why").SerializeToString()

    def unimplemented_method(self):
        assert status_of(lambda: self._call("UnimplementedCall", {})).code() == StatusCode.UNIMPLEMENTED

    def unimplemented_service(self):
        absent = GRPC.stub(self._channel, "grpc.testing.UnimplementedService/UnimplementedCall")
        assert status_of(lambda: absent({}, PATIENCE)).code() == StatusCode.UNIMPLEMENTED

    def cancel_after_begin(self):
        requests = queue.SimpleQueue()
        call = GRPC.stub(self._channel, f"{SERVICE}/StreamingInputCall").future(iter(requests.get, None))
        call.cancel()
        requests.put(None)
        assert call.code() == StatusCode.CANCELLED

    def cancel_after_first_response(self):
        call, send = self._duplex()
        send(turn(27182, 31415))
        assert next(call).payload.body == bytes(31415)
        call.cancel()
        send(None)
        assert call.code() == StatusCode.CANCELLED

    def timeout_on_sleeping_server(self):
        call, send = self._duplex(timeout=0.001)
        send(holding(27182))
        assert status_of(lambda: next(call)).code() == StatusCode.DEADLINE_EXCEEDED
        send(None)

    def rpc_soak(self):
        for _ in range(10):
            self._large()

    def channel_soak(self):
        for _ in range(10):
            self._channel.close()
            self._channel = self._connect()
            self._large()


CASES = [name for name in vars(Client) if not name.startswith("_")]


class Server:
    """It cannot tell whether a request came compressed, and so refuses none."""

    def __init__(self, tls=False, options=()):
        self.unary_callers = []
        self._server = grpc.server(ThreadPoolExecutor(32), options=options)
        names = ["EmptyCall", "UnaryCall", "StreamingInputCall", "StreamingOutputCall", "FullDuplexCall"]
        handlers = {name: self._handler(name) for name in names}
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
        if tls:
            own = (support.SERVER_KEY.read_bytes(), support.SERVER_CERTIFICATE.read_bytes())
            credentials = grpc.ssl_server_credentials([own], support.CA.read_bytes(), require_client_auth=True)
            port = self._server.add_secure_port("127.0.0.1:0", credentials)
        else:
            port = self._server.add_insecure_port("127.0.0.1:0")
        self.address = f"127.0.0.1:{port}"
        self._server.start()

    def stop(self):
        self._server.stop(None).wait()

    def _handler(self, name):
        kind, request, response = GRPC.method(f"{SERVICE}/{name}")
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            getattr(self, name), request.FromString, lambda fields: response(**fields).SerializeToString())

    @staticmethod
    def _echo_metadata(context):
        received = context.invocation_metadata()
        if initial := [each for each in received if each.key == INITIAL[0]]:
            context.send_initial_metadata(initial)
        context.set_trailing_metadata([each for each in received if each.key == TRAILING[0]])

    @staticmethod
    def _echo_status(wanted, context):
        if wanted.code != 0:
            context.set_trailing_metadata([(DETAILS_KEY, wanted.SerializeToString())])
            context.abort(next(code for code in StatusCode if code.value[0] == wanted.code), wanted.message)

    def EmptyCall(self, _request, _context):
        return {}

    def UnaryCall(self, request, context):
        self.unary_callers.append(context.peer())
        if request.response_compressed.value:
            context.set_compression(GZIP)
        self._echo_metadata(context)
        self._echo_status(request.response_status, context)
        return holding(request.response_size)

    def StreamingInputCall(self, requests, _context):
        return {"aggregated_payload_size": sum(len(each.payload.body) for each in requests)}

    def StreamingOutputCall(self, request, context):
        context.set_compression(GZIP)
        for wanted in request.response_parameters:
            if not wanted.compressed.value:
                context.disable_next_message_compression()
            yield holding(wanted.size)

    def FullDuplexCall(self, requests, context):
        self._echo_metadata(context)
        for request in requests:
            self._echo_status(request.response_status, context)
            for wanted in request.response_parameters:
                yield holding(wanted.size)
