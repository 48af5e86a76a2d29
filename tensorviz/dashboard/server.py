"""Serving the dashboard: to this computer alone, unless an address is given."""

import gc
import ipaddress
import logging
import socket
import sys
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
from tornado.netutil import bind_sockets

from tensorviz.dashboard.host import OWN_COMPUTER, Host
from tensorviz.errors import Ambiguous, InputError

USUAL_PORT = 5006
LOOPBACK = "127.0.0.1"


def serve(
    file: str | None,
    options: dict[str, Any],
    port: int | None,
    browser: bool,
    address: str = LOOPBACK,
    folder: Path | None = None,
) -> None:
    gc.disable()  # Collecting during the imports would find nothing and take a fifth of the time.
    from tensorviz.dashboard.state import fitted_example

    port, (content, source) = free_port(port, address), _content(file, options)
    warm_up = Thread(target=fitted_example if file is None else None, daemon=True)
    warm_up.start()  # The example is fitted while Panel is imported.
    from tensorviz.dashboard.app import Dashboard, for_visitor

    host = OWN_COMPUTER if address in (LOOPBACK, "localhost") else Host(folder=folder)

    def page() -> Any:
        if file is None or content is not None:
            return for_visitor(host, content, Path(file or "").name, source)
        dashboard = Dashboard(host)
        dashboard.workspace.undecided = Path(file)
        return dashboard.attach()

    server = make_server(page, address, port)
    warm_up.join()
    sys.setswitchinterval(0.001)  # A fit waits this long after each NumPy call while a page draws.
    gc.freeze()
    gc.enable()
    server.start()
    link = f"http://{_names(address)[0]}:{port}"
    print(f"The dashboard is at {link}. Press Ctrl-C to end it.", flush=True)
    if browser:
        Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.io_loop.start()


def make_server(page: Any, address: str, port: int, **options: Any) -> Any:
    import panel as pn

    # Panel leaves one such complaint for each update that was on its way to a tab when it closed.
    logging.getLogger("asyncio").addFilter(lambda log: "WebSocketClosedError" not in str(log.msg))
    return pn.serve(
        page,
        port=port,
        address=address,
        websocket_origin=[f"{name}:{port}" for name in _names(address)],
        title="tensorviz",
        verbose=False,
        # A closed tab's session, and with it its run, ends within seconds.
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=15_000,
        **({"show": False, "start": False} | options),
    )


def free_port(port: int | None, address: str = LOOPBACK) -> int:
    try:
        probes = bind_sockets(USUAL_PORT if port is None else port, address, socket.AF_INET)
    except OSError as error:
        if port is None:
            return free_port(0, address)
        raise InputError(f"Cannot listen at {address}:{port}: {error.strerror}.") from error
    with probes[0] as probe:
        return probe.getsockname()[1]


def _content(file: str | None, options: dict[str, Any]) -> tuple[Any, partial | None]:
    """What a file holds, and the call that read it. Nothing if the user has yet to say how."""
    from tensorviz.io import load
    from tensorviz.io.results import is_result, load_result

    if file is None:
        return None, None
    if file.lower().endswith(".nc") and is_result(file):
        return load_result(file), None
    with suppress(Ambiguous):
        return (source := partial(load, file, **options))(), source
    return None, None


def _names(address: str) -> list[str]:
    """The names under which browsers may reach the server, the best one first."""
    if address in (LOOPBACK, "localhost"):
        return ["localhost", LOOPBACK]
    with suppress(ValueError):
        if ipaddress.ip_address(address).is_unspecified:
            links = (link for card in psutil.net_if_addrs().values() for link in card)
            own = sorted(
                (k.address for k in links if k.family == socket.AF_INET), key=LOOPBACK.__eq__
            )
            return [
                *own,
                socket.gethostname().lower(),
                f"{socket.gethostname().lower()}.local",
                "localhost",
            ]
    return [address]
