"""The API's description, in Swagger UI. Its files come from this server: the pages share its origin."""

from importlib.resources import files
from pathlib import Path
from typing import Literal, get_args

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse

_File = Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"]
_FILES = get_args(_File)
DOCS = ("/docs", "/openapi.json", *(f"/docs/{name}" for name in _FILES))


def add_docs(app: FastAPI) -> None:
    @app.get("/docs", include_in_schema=False)
    async def page() -> Response:
        script, style, icon = (f"docs/{name}" for name in _FILES)
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Lemmata's API",
            swagger_js_url=script,
            swagger_css_url=style,
            swagger_favicon_url=icon,
            swagger_ui_parameters={"validatorUrl": None},
        )

    @app.get("/docs/{name}", include_in_schema=False)
    async def asset(name: _File) -> Response:
        return FileResponse(Path(str(files("fastapi_offline")), "static", name))
