"""Serving the dashboard to this computer alone."""

import gc
import logging
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

import xarray as xr
from tornado.netutil import bind_sockets

from tensorviz.dashboard.state import fitted_example
from tensorviz.errors import InputError

USUAL_PORT = 5006


def serve(data: xr.DataArray | None, file: str | None, port: int | None, browser: bool) -> None:
    port = _free_port(port)
    gc.disable()  # Collecting during the imports would find nothing and take a fifth of the time.
    warm_up = Thread(target=fitted_example if data is None else None, daemon=True)
    warm_up.start()  # The example is fitted while Panel is imported.
    import panel as pn

    from tensorviz.dashboard.app import Dashboard
    from tensorviz.dashboard.sources import FileAccess

    server = pn.serve(
        lambda: Dashboard(data, Path(file or "").name, FileAccess(anywhere=True)).attach(),
        port=port,
        address="127.0.0.1",
        websocket_origin=[f"localhost:{port}", f"127.0.0.1:{port}"],
        title="tensorviz",
        show=False,
        start=False,
        verbose=False,
        # A closed tab's session, and with it its run, ends within seconds.
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=10_000,
    )
    warm_up.join()
    gc.freeze()
    gc.enable()
    # Panel leaves one such complaint for each update that was on its way to a tab when it closed.
    logging.getLogger("asyncio").addFilter(lambda log: "WebSocketClosedError" not in str(log.msg))
    server.start()
    address = f"http://localhost:{port}"
    print(f"The dashboard is at {address}. Press Ctrl-C to end it.", flush=True)
    if browser:
        Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.io_loop.start()


def _free_port(port: int | None) -> int:
    try:
        (probe,) = bind_sockets(USUAL_PORT if port is None else port, "127.0.0.1")
    except OSError as error:
        if port is None:
            return _free_port(0)
        raise InputError(f"Cannot use port {port}: {error.strerror}. Choose another.") from error
    with probe:
        return probe.getsockname()[1]
