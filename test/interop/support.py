"""Messages, channels, certificates and processes for the tests. CMakeLists.txt sets the variables."""

import atexit
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Only a test that is failing waits this many seconds.
PATIENCE = 60
SAMPLES = Path(os.environ["ACT_SAMPLES_DIR"])
CPP_PEER = os.environ["GRPC_PEER"]

_folder = tempfile.TemporaryDirectory()
atexit.register(_folder.cleanup)
SCRATCH = Path(_folder.name)


def run(*command):
    """Returns what the command prints, and fails if it does."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=PATIENCE, cwd=SCRATCH, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{done.args} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Schema:
    """Messages and methods from descriptors. Generated modules would clash with the package grpc."""

    def __init__(self, files):
        self.pool = descriptor_pool.DescriptorPool()
        self._factory = message_factory.MessageFactory(self.pool)
        self._files = {file.name: file for file in files}
        for file in files:
            self._add(file)

    def _add(self, file):
        for name in file.dependency:
            self._add(self._files[name])
        self.pool.Add(file)

    @classmethod
    def compiled(cls, folder, *protos):
        run(os.environ["PROTOC"], f"--proto_path={folder}", "--include_imports",
            "--descriptor_set_out=descriptors", *protos)
        return cls(descriptor_pb2.FileDescriptorSet.FromString((SCRATCH / "descriptors").read_bytes()).file)

    def message(self, name):
        return self._factory.GetPrototype(self.pool.FindMessageTypeByName(name))

    def method(self, name):
        """Of `package.Service/Method`: its kind, such as `unary_stream`, and its two message types."""
        service, _, short = name.partition("/")
        found = self.pool.FindServiceByName(service)
        file = self._files[found.file.name]
        declared = file.service[found.index].method[found.methods_by_name[short].index]
        kind = "_".join("stream" if streams else "unary"
                        for streams in (declared.client_streaming, declared.server_streaming))
        return kind, self.message(declared.input_type[1:]), self.message(declared.output_type[1:])

    def stub(self, channel, name):
        """The method, whose requests are given as dictionaries."""
        kind, request, response = self.method(name)
        return getattr(channel, kind)(f"/{name}", lambda fields: request(**fields).SerializeToString(),
                                      response.FromString)


GRPC = Schema.compiled(os.environ["GRPC_PROTO_DIR"], "grpc/testing/test.proto", "grpc/health/v1/health.proto",
                       "grpc/reflection/v1/reflection.proto", "grpc/reflection/v1alpha/reflection.proto")


def _issue(name, *options):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
        "-subj", f"/CN={name}", "-out", f"{name}.pem", "-keyout", f"{name}.key", *options)
    return SCRATCH / f"{name}.pem", SCRATCH / f"{name}.key"


CA, _ = _issue("authority")
_LEAF = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
SERVER_CERTIFICATE, SERVER_KEY = _issue("server", *_LEAF, "-addext", "subjectAltName=IP:127.0.0.1")
CLIENT_CERTIFICATE, CLIENT_KEY = _issue("ada", *_LEAF)


def connect(address, credentials=None, options=()):
    """A channel with a connection of its own."""
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1), *options]
    if credentials:
        return grpc.secure_channel(f"ipv4:{address}", credentials, options)
    return grpc.insecure_channel(f"ipv4:{address}", options)


def client_credentials():
    return grpc.ssl_channel_credentials(CA.read_bytes(), CLIENT_KEY.read_bytes(), CLIENT_CERTIFICATE.read_bytes())


def status_of(attempt):
    """The error that `attempt` must raise."""
    try:
        attempt()
    except grpc.RpcError as error:
        return error
    raise AssertionError("the call succeeded")


class Server:
    """A program whose first line is `listening on ADDRESS`."""

    def __init__(self, *command):
        self.process = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, text=True)
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), self.process.communicate()
        self.address = line.split()[-1]

    def drain(self):
        """Returns its standard error."""
        self.process.terminate()
        _, errors = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0, (self.process.returncode, errors)
        return errors


class TestCase(unittest.TestCase):
    def start(self, *command):
        server = Server(*command)
        self.addCleanup(server.process.__exit__, None, None, None)
        self.addCleanup(server.process.kill)
        return server

    def connect(self, *arguments, **options):
        channel = connect(*arguments, **options)
        self.addCleanup(channel.close)
        return channel
