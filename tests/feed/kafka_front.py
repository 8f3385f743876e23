"""Puts TLS and SASL/PLAIN in front of librdkafka's mock broker, which has neither.

Usage: kafka_front.py PORT BROKER_PORT CA CERT KEY USER PASSWORD
"""
import contextlib
import socket
import ssl
import struct
import sys
import threading

SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36
AUTHENTICATION_FAILED = 58

port, broker_port = map(int, sys.argv[1:3])
ca, cert, key, user, password = sys.argv[3:]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(cert, key)
tls.load_verify_locations(ca)
tls.verify_mode = ssl.CERT_REQUIRED


def sized(form, data):
    return struct.pack(form, len(data)) + data


def read_frame(stream):
    return stream.read(struct.unpack(">i", stream.read(4))[0])


def address(number):
    return sized(">h", b"127.0.0.1") + struct.pack(">i", number)


def with_sasl(reply):
    """Adds the two requests to a reply to ApiVersions 0."""
    error, count = struct.unpack_from(">hi", reply, 4)
    more = struct.pack(">6h", SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0)
    return reply[:4] + struct.pack(">hi", error, count + 2) + reply[10:] + more


def serve(plain):
    with contextlib.suppress(OSError, struct.error), tls.wrap_socket(plain, server_side=True) as client, \
            socket.create_connection(("127.0.0.1", broker_port)) as broker:
        requests, replies = client.makefile("rb"), broker.makefile("rb")
        logged_in = False
        while True:
            request = read_frame(requests)
            kind, version, correlation, name_size = struct.unpack_from(">hh4sh", request)
            if kind == SASL_HANDSHAKE:
                reply = correlation + struct.pack(">hi", 0, 1) + sized(">h", b"PLAIN")
            elif kind == SASL_AUTHENTICATE:
                login = request[10 + name_size + 4:].split(b"\0")[1:]
                logged_in = login == [user.encode(), password.encode()]
                error = struct.pack(">h", 0 if logged_in else AUTHENTICATION_FAILED)
                reply = correlation + error + sized(">h", b"got " + b" ".join(login)) + sized(">i", b"")
            elif kind == API_VERSIONS or logged_in:
                broker.sendall(sized(">i", request))
                reply = read_frame(replies).replace(address(broker_port), address(port))
                if kind == API_VERSIONS and version == 0:
                    reply = with_sasl(reply)
            else:
                return
            client.sendall(sized(">i", reply))


with socket.create_server(("127.0.0.1", port)) as server:
    while True:
        threading.Thread(target=serve, args=(server.accept()[0],), daemon=True).start()
