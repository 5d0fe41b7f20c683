"""Protobuf schemas become descriptors, whether the registry serialized them or gave their text."""

import re
import subprocess
import sys
from base64 import b64decode
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

MAIN = "vffm-record-schema.proto"
"""The name for a record's own schema, which has none in the registry."""

_BUILT_IN = re.compile(r"(google/(?:protobuf|type|api|rpc)|confluent(?:/types?)?)/(\w+)\.proto")
_IMPORT = re.compile(r"""\bimport\s++(?:public\s++|weak\s++)?["']([^"'\n]++)["']""")
_SERIALIZED = re.compile(r"[A-Za-z0-9+/=\s]*")
_COMPILER_SECONDS = 20
_LONGEST_FAULT = 300


def built_in(name: str) -> FileDescriptorProto | None:
    """Google's and Confluent's own files, which schemas import without a reference."""
    if found := _BUILT_IN.fullmatch(name):
        package = found[1].replace("/", ".")
        if package.startswith("confluent"):
            package = f"confluent_kafka.schema_registry.{package}"
        with suppress(ImportError):
            descriptor = import_module(f"{package}.{found[2]}_pb2").DESCRIPTOR
            if descriptor.name == name:
                return FileDescriptorProto.FromString(descriptor.serialized_pb)
    return None


def descriptors(schemas: dict[str, str]) -> dict[str, FileDescriptorProto]:
    """Of these schemas and all that they import, each after its imports. Raises ValueError."""
    texts = {name: text for name, text in schemas.items() if not _SERIALIZED.fullmatch(text)}
    files = {}
    for name in schemas.keys() - texts.keys():
        files[name] = FileDescriptorProto.FromString(b64decode(schemas[name]))
        files[name].name = name
    wanted = [name for text in texts.values() for name in _IMPORT.findall(text)]
    wanted += (name for file in files.values() for name in file.dependency)
    while wanted:
        name = wanted.pop()
        if name not in files and name not in texts and (file := built_in(name)):
            files[name] = file
            wanted += file.dependency
    if texts:
        files |= {file.name: file for file in _compiled(texts, files)}
    ordered: dict[str, FileDescriptorProto] = {}
    _add_in_order(MAIN, files, ordered)
    return ordered


def _add_in_order(
    name: str, waiting: dict[str, FileDescriptorProto], ordered: dict[str, FileDescriptorProto]
) -> None:
    if name not in ordered:
        if name not in waiting:
            raise ValueError(f"it imports {name!r}, which is not among its references")
        file = waiting.pop(name)
        for each in file.dependency:
            _add_in_order(each, waiting, ordered)
        ordered[name] = file


def _compiled(
    texts: dict[str, str], known: dict[str, FileDescriptorProto]
) -> list[FileDescriptorProto]:
    """protoc runs in a process of its own, since it reports faults on standard error."""
    if find_spec("grpc_tools") is None:
        raise ValueError("the registry gives it as text, which needs: pip install grpcio-tools")
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            if name.startswith("/") or ".." in PurePosixPath(name).parts or "\\" in name:
                raise ValueError(f"it imports {name!r}, which is not a relative path")
            path = Path(folder, "source", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=known.values()).SerializeToString())
        options = ["--descriptor_set_in=in", "--descriptor_set_out=out", "--include_imports"]
        command = [sys.executable, "-m", "grpc_tools.protoc", "-Isource", *options, MAIN]
        run = subprocess.run(command, cwd=folder, capture_output=True, timeout=_COMPILER_SECONDS)
        if run.returncode:
            raise ValueError(" ".join(run.stderr.decode(errors="replace").split())[:_LONGEST_FAULT])
        return list(FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file)
