"""Build the Gradio page and serve it."""

from __future__ import annotations

from typing import Any

import gradio as gr
from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send

import bandstand
from bandstand.ui.endpoints import Endpoints
from bandstand.ui.routes import STATIC, build_routes
from bandstand.ui.settings import Settings
from bandstand.ui.stage import Stage
from tokenizer.limits import MAX_FILE_BYTES, MAX_RECORDING_BYTES

PREFIX = "/studio"
HEAD = "".join(f'<link rel="stylesheet" href="studio/static/{name}.css">' for name in ("controls", "layout", "result"))
START = 'import(new URL("studio/static/main.js", document.baseURI).href);'


def launch(settings: Settings | None = None, **options: Any) -> gr.Blocks:
    """Serve the studio until interrupted. `options` go to `gradio.Blocks.launch`: `server_port`, `inbrowser`...

    As with any Gradio app, the address is loopback unless GRADIO_SERVER_NAME or `server_name` says otherwise.
    """
    settings = settings or Settings.from_environment()
    stage = Stage(settings.workers, settings.most_waiting)
    expiry = (max(settings.file_seconds // 10, 1), settings.file_seconds)
    with gr.Blocks(title="Bandstand", analytics_enabled=False, delete_cache=expiry, fill_width=True) as page:
        markup = (STATIC / "page.html").read_text(encoding="utf-8")
        gr.HTML(markup, js_on_load=START, apply_default_css=False, elem_id="bandstand")
        Endpoints(stage, settings).add_to_page()
    page.queue(max_size=settings.most_waiting, api_open=False)

    # The page opens while the models load; a song asked for meanwhile waits behind this.
    stage.submit(lambda _: bandstand.warm_up(settings.sympac, settings.bandcondinet))
    studio = Mount(PREFIX, _behind_any_proxy(build_routes(stage, settings)), max_body_size=MAX_FILE_BYTES + 1)
    defaults = {
        "theme": _theme(),
        "head": HEAD,
        "footer_links": ["api", "gradio"],
        "max_file_size": MAX_RECORDING_BYTES,
        "app_kwargs": {"routes": [studio]},
        "enable_monitoring": False,
        "run_history": False,
        "ssr_mode": False,
    }
    page.launch(**defaults | options)
    if not options.get("prevent_thread_lock"):
        stage.stop_all()
    return page


def _behind_any_proxy(routes: ASGIApp) -> ASGIApp:
    """Most proxies strip GRADIO_ROOT_PATH from the path, and a mounted app finds its routes only if it is there."""

    async def restoring(scope: Scope, receive: Receive, send: Send) -> None:
        root, path = scope["root_path"], scope["path"]
        whole = path if path.startswith(root) else root.removesuffix(PREFIX) + path
        await routes({**scope, "path": whole}, receive, send)

    return restoring


def _theme() -> gr.Theme:
    """System fonts, so that nothing is fetched from another host."""
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    return theme.set(body_background_fill="#f0eeea", body_background_fill_dark="#111114")
