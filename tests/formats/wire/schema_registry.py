"""The few GET requests of a Schema Registry, on loopback."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.formats.wire.producers import AVRO_READING, MOTOR_PROTO, PROTO_TEXTS, READING_PROTO

AVRO_ID, PROTOBUF_ID, JSON_ID = 11, 12, 13


class SchemaRegistry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = {}
        self.requests = []
        self.credentials = None
        self.serializes = "always"
        """Or "never", like older Redpanda, or "without references", like Karapace."""
        self.outage = None
        """A status and body to answer with instead."""
        self.answering = threading.Event()
        self.answering.set()
        self.add(f"schemas/ids/{AVRO_ID}", AVRO_READING)
        self.add(f"schemas/ids/{JSON_ID}", {"type": "object"}, kind="JSON")
        self.add("subjects/motor/versions/1", MOTOR_PROTO, kind="PROTOBUF")
        motor = {"name": "motor.proto", "subject": "motor", "version": 1}
        self.add(f"schemas/ids/{PROTOBUF_ID}", READING_PROTO, [motor], "PROTOBUF")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def add(self, path, schema, references=(), kind="AVRO"):
        self.schemas[f"/{path}"] = kind, schema, references

    def answer(self, target, authorization):
        address = urlsplit(target)
        self.requests.append(address.path)
        if self.outage:
            return self.outage
        expected = self.credentials and f"Basic {base64.b64encode(self.credentials).decode()}"
        if expected and authorization != expected:
            return 401, json.dumps({"error_code": 401, "message": "Unauthorized"})
        if address.path not in self.schemas:
            return 404, json.dumps({"error_code": 40403, "message": "Schema not found"})
        kind, schema, references = self.schemas[address.path]
        serialized = parse_qs(address.query).get("format") == ["serialized"]
        if serialized and references and self.serializes == "without references":
            return 500, json.dumps({"error_code": 500, "message": "Internal server error"})
        if kind != "PROTOBUF":
            text = json.dumps(schema)
        elif isinstance(schema, str):
            text = schema
        elif serialized and self.serializes != "never":
            text = base64.b64encode(schema.SerializeToString()).decode()
        else:
            text = PROTO_TEXTS[schema.name]
        typed = {} if kind == "AVRO" else {"schemaType": kind}
        return 200, json.dumps({"schema": text, "references": references, **typed})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.server.answering.is_set():
            self.server.answering.wait(10)
            return
        status, body = self.server.answer(self.path, self.headers["Authorization"])
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
