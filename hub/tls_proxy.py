"""The hub's proxy with TLS. Its Python build has the routing, but refuses the --ssl options."""

import argparse
import asyncio
import os
import ssl

from configurable_http_proxy.configproxy import PythonProxy


async def serve(options: argparse.Namespace) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(options.ssl_cert, options.ssl_key)
    proxy = PythonProxy(
        {
            "auth_token": os.environ["CONFIGPROXY_AUTH_TOKEN"],
            "error_target": options.error_target,
            # Its own headers would say "http", and the hub would not mark its cookies as secure.
            "x_forward": False,
            "custom_headers": {"X-Forwarded-Proto": "https", "X-Scheme": "https"},
        }
    )
    proxy.log.setLevel(options.log_level.upper())
    proxy.proxy_app.listen(options.port, options.ip, ssl_options=tls)
    proxy.api_app.listen(options.api_port, options.api_ip)
    await asyncio.Event().wait()


parser = argparse.ArgumentParser(description=__doc__)
for name in ("ip", "api-ip", "error-target", "log-level", "ssl-cert", "ssl-key"):
    parser.add_argument(f"--{name}", required=True)
for name in ("port", "api-port"):
    parser.add_argument(f"--{name}", type=int, required=True)
asyncio.run(serve(parser.parse_args()))
