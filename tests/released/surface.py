"""The names that other programs use. At a release: `python -m tests.released.surface`."""

import inspect
import tempfile

import typer

import gpuqa
from gpuqa.cli import build_app
from gpuqa.mcp_server import Tools
from gpuqa.server.app import create_app
from gpuqa.server.config import Config
from kb.knowledge import KnowledgeBase


def names():
    return sorted({*_commands(typer.main.get_command(build_app())), *_calls(), *_routes()})


def _commands(command, name="gpuqa"):
    yield name
    for parameter in command.params:
        flags = [*parameter.opts, *parameter.secondary_opts]
        yield from (f"{name} {flag}" for flag in flags if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{name} {word}")


def _calls():
    calls = {f"python gpuqa.{name}": getattr(gpuqa, name) for name in gpuqa.__all__}
    calls |= {f"mcp {name}": tool for name, tool in vars(Tools).items() if name[0] != "_"}
    for name, call in calls.items():
        yield name
        parameters = [word for word in inspect.signature(call).parameters if word != "self"]
        yield from (f"{name} {place} {word}" for place, word in enumerate(parameters))


def _routes():
    with tempfile.TemporaryDirectory() as home, KnowledgeBase.open(home) as knowledge:
        described = create_app(knowledge, Config()).openapi()
    for path, methods in described["paths"].items():
        yield from (f"http {method.upper()} {path}" for method in methods)
    for name, shape in described["components"]["schemas"].items():
        yield from (f"json {name}.{field}" for field in shape.get("properties", ()))


if __name__ == "__main__":
    print("\n".join(names()))
