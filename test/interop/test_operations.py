"""What a deployment relies on: drains, health, reflection and load. And the other gRPC samples."""

import queue
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc import Compression, StatusCode

import python_peer
import support
from python_peer import SERVICE, holding, turn
from support import GRPC, PATIENCE, SAMPLES, SCRATCH, run, status_of

INTEROP_SERVER = SAMPLES / "grpc_interop_server"
SERVING, NOT_SERVING, SERVICE_UNKNOWN = 1, 2, 3


def ask_reflection(channel, request, version="v1", **options):
    info = GRPC.stub(channel, f"grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
    [response] = info(iter([request]), PATIENCE, **options)
    return response


def reflect(channel, symbol, version="v1", **options):
    """A schema that holds only what the server says about `symbol`."""
    response = ask_reflection(channel, {"file_containing_symbol": symbol}, version, **options)
    assert response.HasField("file_descriptor_response"), response
    files = response.file_descriptor_response.file_descriptor_proto
    return support.Schema([FileDescriptorProto.FromString(each) for each in files])


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Drains(support.TestCase):
    def test_a_drain_under_load_fails_no_call(self):
        servers = [self.start(INTEROP_SERVER) for _ in range(4)]
        channel = self.connect(",".join(each.address for each in servers),
                               options=[("grpc.lb_policy_name", "round_robin")])
        unary = GRPC.stub(channel, f"{SERVICE}/UnaryCall")
        is_over = threading.Event()
        answered = []

        def call_until_over(size):
            try:
                while not is_over.is_set():
                    batch = [unary.future(holding(size, response_size=size), PATIENCE) for _ in range(16)]
                    answered.extend(len(call.result().payload.body) == size for call in batch)
            finally:
                is_over.set()

        with ThreadPoolExecutor() as pool:
            # gRPC cannot send a request of over 256 KiB again, so the server must serve it.
            callers = [pool.submit(call_until_over, size) for size in (1, 100, 10000, 300000)]
            try:
                for server in [*servers[1:], None]:
                    wait_until(lambda goal=len(answered) + 300: len(answered) >= goal or is_over.is_set())
                    if server:
                        self.assertEqual(server.drain(), "")
            finally:
                is_over.set()
        for caller in callers:
            caller.result()
        self.assertTrue(all(answered))

    def test_a_stream_outlasts_the_start_of_a_drain(self):
        server = self.start(INTEROP_SERVER)
        channel = self.connect(server.address)
        requests = queue.SimpleQueue()
        call = GRPC.stub(channel, f"{SERVICE}/FullDuplexCall")(iter(requests.get, None), PATIENCE)
        requests.put(turn(1, 1))
        next(call)
        watch = GRPC.stub(channel, "grpc.health.v1.Health/Watch")({}, PATIENCE)
        next(watch)
        server.process.terminate()
        self.assertEqual([each.status for each in watch], [NOT_SERVING])
        requests.put(turn(2000000, 3000000))
        requests.put(None)
        self.assertEqual([len(each.payload.body) for each in call], [3000000])
        self.assertEqual(server.process.wait(PATIENCE), 0)

    def test_a_servers_goaway_moves_acts_calls(self):
        server = python_peer.Server(options=[("grpc.max_connection_age_ms", 100)])
        self.addCleanup(server.stop)
        rounds = 0
        while len(set(server.unary_callers)) < rounds + 5:  # Each run brings one connection anyway.
            rounds += 1
            self.assertLess(rounds, 50)
            # gRPC closes its socket without lingering, which can cut off a large last response.
            run(SAMPLES / "grpc_interop_client", "--server", server.address, "--test-case", "rpc_soak",
                "--callers", 16, "--soak-iterations", 40, "--soak-response-size", 100)
        self.assertEqual(len(server.unary_callers), rounds * 16 * 40, "no call may run twice")


class Services(support.TestCase):
    def setUp(self):
        self.server = self.start(INTEROP_SERVER)
        self.channel = self.connect(self.server.address)

    def test_health(self):
        check = GRPC.stub(self.channel, "grpc.health.v1.Health/Check")
        for name in ("", SERVICE):
            self.assertEqual(check({"service": name}, PATIENCE).status, SERVING)
        self.assertEqual(status_of(lambda: check({"service": "absent"}, PATIENCE)).code(), StatusCode.NOT_FOUND)

        watch = GRPC.stub(self.channel, "grpc.health.v1.Health/Watch")
        known, unknown = watch({"service": SERVICE}, PATIENCE), watch({"service": "absent"}, PATIENCE)
        self.assertEqual([next(known).status, next(unknown).status], [SERVING, SERVICE_UNKNOWN])
        self.server.drain()
        self.assertEqual([each.status for each in known], [NOT_SERVING])

    def test_reflection_describes_every_service_that_it_lists(self):
        for version in ("v1", "v1alpha"):
            listed = ask_reflection(self.channel, {"list_services": ""}, version).list_services_response.service
            names = {each.name for each in listed}
            self.assertLessEqual({SERVICE, "grpc.health.v1.Health"}, names)
            for name in names:
                with self.subTest(name, version=version):
                    reflect(self.channel, name, version).pool.FindServiceByName(name)

    def test_reflection_is_enough_to_make_a_call(self):
        unary = reflect(self.channel, f"{SERVICE}.UnaryCall").stub(self.channel, f"{SERVICE}/UnaryCall")
        self.assertEqual(unary({"response_size": 3}, PATIENCE).payload.body, bytes(3))
        check = reflect(self.channel, "grpc.health.v1.Health").stub(self.channel, "grpc.health.v1.Health/Check")
        self.assertEqual(check({"service": SERVICE}, PATIENCE).status, SERVING)
        for request in ({"file_containing_symbol": "absent.Thing"}, {"file_by_filename": "absent.proto"}):
            refusal = ask_reflection(self.channel, request).error_response
            self.assertEqual(refusal.error_code, StatusCode.NOT_FOUND.value[0])

    def test_long_streams_pass_through_flow_control(self):
        count, size = 200, 100000
        total = GRPC.stub(self.channel, f"{SERVICE}/StreamingInputCall")(iter([holding(size)] * count), PATIENCE)
        self.assertEqual(total.aggregated_payload_size, count * size)
        call = GRPC.stub(self.channel, f"{SERVICE}/FullDuplexCall")(iter([turn(size, size)] * count), PATIENCE)
        self.assertEqual([len(each.payload.body) for each in call], [size] * count)

    def test_h2load(self):
        request = GRPC.message("grpc.testing.SimpleRequest")(response_size=10).SerializeToString()
        (SCRATCH / "request").write_bytes(b"\0" + len(request).to_bytes(4, "big") + request)
        response = GRPC.message("grpc.testing.SimpleResponse")(**holding(10))
        report = run("h2load", "--requests=4000", "--clients=4", "--max-concurrent-streams=100", "--data=request",
                     "--header=content-type: application/grpc", "--header=te: trailers",
                     f"http://{self.server.address}/{SERVICE}/UnaryCall")
        self.assertIn("4000 succeeded, 0 failed, 0 errored", report)
        # gRPC's errors have HTTP's status 200 too, so count the bytes of the messages.
        self.assertIn(f"({4000 * (5 + response.ByteSize())}) data", report)


class Limits(support.TestCase):
    def test_what_act_refuses_fails_only_its_own_call(self):
        unary = GRPC.stub(self.connect(self.start(INTEROP_SERVER).address), f"{SERVICE}/UnaryCall")
        for code, request, options in [
            (StatusCode.RESOURCE_EXHAUSTED, holding(17 << 20), {}),
            (StatusCode.RESOURCE_EXHAUSTED, holding(17 << 20), {"compression": Compression.Gzip}),
            (StatusCode.RESOURCE_EXHAUSTED, {}, {"metadata": [("large", "x" * 20000)]}),
            (StatusCode.UNIMPLEMENTED, holding(1000), {"compression": Compression.Deflate}),
        ]:
            self.assertEqual(status_of(lambda: unary(request, PATIENCE, **options)).code(), code)
            unary({}, PATIENCE)

    def test_a_cancel_ends_the_method(self):
        server = self.start(INTEROP_SERVER)
        slow = {"response_parameters": [{"size": 1}, {"size": 1, "interval_us": 600_000_000}]}
        call = GRPC.stub(self.connect(server.address), f"{SERVICE}/StreamingOutputCall")(slow)
        next(call)
        call.cancel()
        began = time.monotonic()
        server.drain()
        self.assertLess(time.monotonic() - began, 4.5, "the sample gives up on a drain after 5 s")

    def test_act_keeps_within_a_servers_limit_of_streams(self):
        server = python_peer.Server(options=[("grpc.max_concurrent_streams", 2)])
        self.addCleanup(server.stop)
        for case in ("rpc_soak", "ping_pong"):
            run(SAMPLES / "grpc_interop_client", "--server", server.address, "--test-case", case, "--callers", 16)


class Samples(support.TestCase):
    def test_greeter(self):
        channel = self.connect(self.start(SAMPLES / "grpc_greeter").address)
        say_hello = reflect(channel, "hello.Greeter").stub(channel, "hello.Greeter/SayHello")
        self.assertEqual(say_hello({"name": "Ada"}, PATIENCE).text, "Hello, Ada")

    def test_orders_enter_by_grpc_and_go_on_to_the_catalogue_and_redis(self):
        socket = SCRATCH / "redis"
        redis = subprocess.Popen(["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""],
                                 stdout=subprocess.DEVNULL, cwd=SCRATCH)
        self.addCleanup(redis.wait)
        self.addCleanup(redis.kill)
        wait_until(socket.exists)
        catalogue = self.start(SAMPLES / "orders", "catalogue")
        door = self.start(SAMPLES / "grpc_orders", f"unix:{socket}", catalogue.address)
        run("redis-cli", "-s", socket, "SET", "token:secret", "ann")

        channel = self.connect(door.address)
        ann = [("authorization", "secret"), ("request-id", "r1")]
        schema = reflect(channel, "orders.v1.Orders", metadata=ann)

        def place(item, quantity, metadata=ann):
            order = {"item": item, "quantity": quantity}
            return schema.stub(channel, "orders.v1.Orders/Place")(order, PATIENCE, metadata)

        placed = [place("tea", 2), place("coffee", 1)]
        self.assertEqual([(each.id, each.cents) for each in placed], [(1, 700), (2, 420)])
        self.assertEqual(list(schema.stub(channel, "orders.v1.Orders/History")({}, PATIENCE, ann)), placed)

        absent = status_of(lambda: place("rum", 1))
        self.assertEqual((absent.code(), absent.details()), (StatusCode.NOT_FOUND, "there is only tea and coffee"))
        self.assertEqual(status_of(lambda: place("tea", 0)).code(), StatusCode.INVALID_ARGUMENT)
        self.assertEqual(status_of(lambda: place("tea", 1, [("user", "ann")])).code(), StatusCode.UNAUTHENTICATED)
        self.assertIn('"orders.v1.Orders/Place" request="r1" "ok"', door.drain())
        self.assertIn('"price" request="r1" "ok"', catalogue.drain())
