"""Run the notebooks with a stand-in for a real model, and check only that no cell raises.

python scripts/sweep.py                          # `course serve`, as either provider
python scripts/sweep.py --base-url http://127.0.0.1:8080 --model smollm2 --max-tokens 64
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import click
import httpx2
import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from course_lib.endpoint.live.address import api_roots, is_loopback
from course_lib.endpoint.live.settings import PROVIDERS

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"
RELAYED = ("authorization", "x-api-key", "anthropic-version")


@click.command(help=__doc__)
@click.argument("notebooks", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--provider", "providers", multiple=True, type=click.Choice(list(PROVIDERS)))
@click.option("--base-url", help="A server on this machine. Default: a new `course serve`.")
@click.option("--model", help="Default: the provider's default model.")
@click.option("--timeout", default=1800, show_default=True, help="Seconds for one cell.")
@click.option("--max-tokens", type=click.IntRange(16), help="Cut each reply off here.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the notebooks here, with their outputs. A loop may report an error and not raise.",
)
def main(
    notebooks: tuple[Path, ...],
    providers: tuple[str, ...],
    base_url: str | None,
    model: str | None,
    timeout: int,
    max_tokens: int | None,
    keep: Path | None,
) -> None:
    paths = notebooks or sorted(NOTEBOOKS.glob("*.ipynb"))
    if not paths:
        raise click.ClickException(f"{NOTEBOOKS} holds no notebook.")
    failures = 0
    with contextlib.ExitStack() as servers:
        url = on_this_machine(base_url) if base_url else servers.enter_context(course_serve())
        if max_tokens:
            url = servers.enter_context(short_replies(url, max_tokens))
        for provider in providers or PROVIDERS:
            # Every setting is given, so that none comes from a .env file.
            os.environ.update(
                COURSE_LLM=provider,
                LLM_BASE_URL=url,
                LLM_API_KEY="dummy-key-of-the-sweep",
                CHAT_MODEL=model or PROVIDERS[provider].model,
                COURSE_TOKEN_CAP="none",
            )
            for path in paths:
                failure = run(path, timeout, keep / provider if keep else None)
                failures += bool(failure)
                click.echo(f"{'FAIL' if failure else 'ok':4}  {provider:9}  {path.name}{failure}")
    if failures:
        raise click.ClickException(f"{failures} runs raised.")


def on_this_machine(base_url: str) -> str:
    with contextlib.suppress(ValueError):
        if is_loopback(api_roots(base_url)[0].hostname or ""):
            return base_url
    raise click.BadParameter("A sweep has no token cap, so it takes only a loopback address.")


@contextlib.contextmanager
def course_serve() -> Iterator[str]:
    command = [sys.executable, "-m", "course_lib.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            assert server.stdout
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            if not address:
                raise click.ClickException("`course serve` did not start.")
            yield address[0]
        finally:
            server.terminate()


@contextlib.contextmanager
def short_replies(base_url: str, most: int) -> Iterator[str]:
    """A relay that lowers each request's output limit: a small model can ramble for minutes."""
    root = api_roots(base_url)[0]

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = urlsplit(self.path).path
            limit = "max_output_tokens" if path.endswith("/responses") else "max_tokens"
            body[limit] = min(body.get(limit) or most, most)
            headers = {name: self.headers[name] for name in RELAYED if name in self.headers}
            url = root._replace(path=path).geturl()
            reply = httpx2.post(url, json=body, headers=headers, timeout=None, trust_env=False)
            self.send_response_only(reply.status_code)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{root.path}"
        finally:
            server.shutdown()


def run(path: Path, timeout: int, keep: Path | None) -> str:
    """What went wrong, or nothing. The notebook itself is not changed."""
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    quiet = ["--IPKernelApp.log_level=ERROR"]
    client = NotebookClient(notebook, timeout=timeout, kernel_name="python3", extra_arguments=quiet)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if (figures := path.with_name("figures")).is_dir():
            shutil.copytree(figures, Path(folder, "figures"))
        try:
            client.execute(cwd=folder)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            lines = click.unstyle(str(error)).strip().splitlines()
            shown = lines if len(lines) < 25 else [*lines[:18], "...", *lines[-5:]]
            return "".join(f"\n      {line}" for line in shown)
        finally:
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                nbformat.write(notebook, keep / path.name)  # type: ignore[no-untyped-call]
    return ""


if __name__ == "__main__":
    main()
