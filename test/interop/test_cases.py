"""Every interop case, in both directions, in the clear and over TLS with a client certificate."""

import grpc

import python_peer
import support
from python_peer import CASES
from support import CA, CLIENT_CERTIFICATE, CLIENT_KEY, CPP_PEER, SAMPLES, SERVER_CERTIFICATE, SERVER_KEY, run


class InTheClear(support.TestCase):
    tls = False

    def if_tls(self, *words):
        return words if self.tls else ()

    def start_act_server(self):
        return self.start(SAMPLES / "grpc_interop_server",
                          *self.if_tls("--certificate", SERVER_CERTIFICATE, "--key", SERVER_KEY, "--client-ca", CA))

    def run_act_client(self, address, cases):
        for case in cases:
            with self.subTest(case):
                run(SAMPLES / "grpc_interop_client", "--server", address, "--test-case", case,
                    *self.if_tls("--ca", CA, "--certificate", CLIENT_CERTIFICATE, "--key", CLIENT_KEY))

    def test_python_calls_act(self):
        server = self.start_act_server()
        credentials = support.client_credentials() if self.tls else None
        client = python_peer.Client(lambda: self.connect(server.address, credentials))
        for case in CASES:
            with self.subTest(case):
                getattr(client, case)()
        self.assertEqual(server.drain(), "")

    def test_cpp_calls_act(self):
        server = self.start_act_server()
        for case in CASES:
            with self.subTest(case):
                run(CPP_PEER, case, server.address, *self.if_tls(CA, CLIENT_CERTIFICATE, CLIENT_KEY))
        self.assertEqual(server.drain(), "")

    def test_act_calls_python(self):
        server = python_peer.Server(self.tls)
        self.addCleanup(server.stop)
        # These two need a server that can tell whether a request came compressed.
        self.run_act_client(server.address, [case for case in CASES if not case.startswith("client_compressed")])

    def test_act_calls_cpp(self):
        server = self.start(CPP_PEER, "server", "127.0.0.1:0", *self.if_tls(CA, SERVER_CERTIFICATE, SERVER_KEY))
        self.run_act_client(server.address, CASES)

    def test_act_calls_act(self):
        server = self.start_act_server()
        self.run_act_client(server.address, CASES)
        self.assertEqual(server.drain(), "")


class OverTls(InTheClear):
    tls = True

    def test_act_knows_its_caller_and_refuses_a_stranger(self):
        server = self.start_act_server()

        def call(credentials):
            stub = support.GRPC.stub(self.connect(server.address, credentials), "grpc.testing.TestService/UnaryCall")
            return stub({"fill_username": True}, support.PATIENCE)

        self.assertEqual(call(support.client_credentials()).username, "ada")
        stranger = grpc.ssl_channel_credentials(CA.read_bytes())
        self.assertEqual(support.status_of(lambda: call(stranger)).code(), grpc.StatusCode.UNAVAILABLE)

    def test_act_refuses_a_server_with_another_name(self):
        server = python_peer.Server(tls=True)
        self.addCleanup(server.stop)
        with self.assertRaisesRegex(AssertionError, "hostname mismatch"):
            run(SAMPLES / "grpc_interop_client", "--server", server.address, "--test-case", "empty_unary",
                "--ca", CA, "--certificate", CLIENT_CERTIFICATE, "--key", CLIENT_KEY, "--server-name", "other.test")
