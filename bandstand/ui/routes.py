"""The HTTP routes that the page's script calls, mounted at /studio."""

import asyncio
import io
import json
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import quote

import soundfile
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.routing import Route

import bandstand
from bandstand.examples import example_files
from bandstand.sound.effects import room
from bandstand.sound.mix import write_audio
from bandstand.sound.phrase import RATE
from bandstand.ui import downloads, views
from bandstand.ui.orders import AnyOrder, Change, Chart, Corrections, Download, refusal
from bandstand.ui.performance import Performance, refusal_view
from bandstand.ui.settings import Settings
from bandstand.ui.shelf import Shelf
from bandstand.ui.stage import Stage
from bandstand.ui.uploads import open_upload
from tokenizer.errors import BandstandError
from tokenizer.limits import MAX_RECORDING_BYTES
from tokenizer.names import choose

STATIC = Path(__file__).with_name("static")
MOST_DOWNLOADS_WAITING = 4


def build_routes(stage: Stage, settings: Settings) -> FastAPI:
    refusals: dict = dict.fromkeys((BandstandError, RequestValidationError, ValidationError), _refuse)
    routes = FastAPI(openapi_url=None, exception_handlers=refusals)
    routes.mount("/static", StaticFiles(directory=STATIC))
    shelf = Shelf(settings.song_seconds, settings.song_bytes)
    _add_songs(routes, shelf, stage)
    _add_sound(routes, shelf, settings)

    @routes.get("/choices")
    def choices() -> Response:
        return JSONResponse(views.choices())

    @routes.post("/sections")
    def sections(chart: Chart) -> Response:
        return JSONResponse({"sections": views.section_rows(chart)})

    @routes.post("/jobs")
    async def start(order: AnyOrder) -> Response:
        lines = Performance(order, shelf, settings).lines(stage)
        return StreamingResponse(lines, media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})

    @routes.post("/jobs/{job_id}/stop")
    async def stop(job_id: str) -> None:
        stage.stop(job_id)

    return routes


def _add_songs(routes: FastAPI, shelf: Shelf, stage: Stage) -> None:
    def opened(file: IO[bytes], corrections: Corrections) -> Response:
        try:
            song, is_recording = open_upload(file, stage, corrections)
        except BandstandError as error:
            raise BandstandError(str(error), error.field if error.field in dict(corrections) else "source") from error
        return JSONResponse(views.song_view(*shelf.put(song)) | {"is_recording": is_recording})

    async def upload(request: Request) -> Response:
        corrections = Corrections.model_validate(dict(request.query_params))
        with TemporaryFile() as file:
            async for chunk in request.stream():
                file.write(chunk)
            return await run_in_threadpool(opened, file, corrections)

    routes.routes.append(Route("/songs", upload, methods=["POST"], max_body_size=MAX_RECORDING_BYTES + 1))

    @routes.post("/examples/{title}")
    def example(title: str) -> Response:
        files = example_files()
        return JSONResponse(views.song_view(*shelf.put(bandstand.analyze(files[choose(title, files, "source")]))))

    @routes.post("/songs/{song_id}/change")
    def change(song_id: str, change: Change) -> Response:
        return JSONResponse(views.song_view(*shelf.put(change.applied_to(shelf.get(song_id).song))))


def _add_sound(routes: FastAPI, shelf: Shelf, settings: Settings) -> None:
    renders = Stage(1, MOST_DOWNLOADS_WAITING)

    @routes.get("/room")
    def impulse_response() -> Response:
        audio = io.BytesIO()
        soundfile.write(audio, room(), RATE, "PCM_24", format="FLAC")
        return Response(audio.getvalue(), media_type="audio/flac")

    @routes.get("/songs/{song_id}/bars/{bar}")
    def clips(song_id: str, bar: int) -> Response:
        """Each track's clip as FLAC, end to end, with their sizes in a header. A rest has none."""
        band = shelf.get(song_id).band
        if not 0 <= bar < len(band.song.bars):
            raise BandstandError(f"There is no bar {bar + 1} in this song.")
        files = [io.BytesIO() for _ in band.parts]
        for track, file in enumerate(files):
            if len(clip := band.clip(track, bar)):
                write_audio([clip], file, "flac")
        parts = [file.getvalue() for file in files]
        return Response(b"".join(parts), headers={"Bandstand-Clips": json.dumps(list(map(len, parts)))})

    @routes.post("/songs/{song_id}/download")
    async def download(song_id: str, download: Download, request: Request) -> Response:
        kept = shelf.get(song_id)
        name = downloads.file_name(kept.song, download.title, download.kind)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        if download.kind == "mid":
            return Response(await run_in_threadpool(kept.song.to_bytes), headers=headers, media_type="audio/midi")
        downloads.check_length(kept.band, download.kind, settings.download_minutes)
        job = renders.submit(lambda stopping: downloads.render(kept.song, kept.band, download, stopping))
        while not job.future.done():
            if await request.is_disconnected():
                job.stop()
                return Response()
            await asyncio.sleep(0.05)
        return StreamingResponse(downloads.chunks(job.future.result()), 200, headers, "application/octet-stream")


async def _refuse(_: Request, error: Exception) -> Response:
    """A mistyped chord is an answer, not a failure: with an error status, the browser would log it as one."""
    cause = error if isinstance(error, BandstandError) else refusal(error)
    return JSONResponse(refusal_view(cause), headers={"Bandstand-Refusal": "1"})
