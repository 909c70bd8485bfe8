"""Pipecat's side: the telephone bot of its own template, less all that the benchmark can spare.

It runs in an environment of its own. Its arguments are the models' base URL and the wait in ms.
"""

import socket
import sys

import uvicorn
from fastapi import FastAPI, Response, WebSocket
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VAD_STOP_SECS
from pipecat.frames.frames import TTSSpeakFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.runner.utils import parse_telephony_websocket
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

MODELS = {"base_url": sys.argv[1], "api_key": "unused"}
WAIT_SECONDS = int(sys.argv[2]) / 1000
INSTRUCTIONS = "You are a companion on the phone. Answer in one to three short sentences."

listener = socket.create_server(("127.0.0.1", 0))
address = f"127.0.0.1:{listener.getsockname()[1]}"
app = FastAPI()


@app.post("/twilio/voice")
async def voice() -> Response:
    twiml = f'<Response><Connect><Stream url="ws://{address}/stream"/></Connect></Response>'
    return Response(twiml, media_type="text/xml")


@app.websocket("/stream")
async def stream(websocket: WebSocket) -> None:
    await websocket.accept()
    _, call = await parse_telephony_websocket(websocket)
    serializer = TwilioFrameSerializer(
        call["stream_id"], params=TwilioFrameSerializer.InputParams(auto_hang_up=False)
    )
    transport = FastAPIWebsocketTransport(
        websocket,
        FastAPIWebsocketParams(
            audio_in_enabled=True, audio_out_enabled=True, serializer=serializer
        ),
    )
    # The detector keeps its recommended short stop, so recognition overlaps the rest of the wait.
    silence = SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=WAIT_SECONDS - VAD_STOP_SECS)
    caller, assistant = LLMContextAggregatorPair(
        LLMContext(),
        user_params=LLMUserAggregatorParams(
            vad_analyzer=SileroVADAnalyzer(),
            user_turn_strategies=UserTurnStrategies(stop=[silence]),
        ),
    )
    stages = [
        transport.input(),
        OpenAISTTService(**MODELS),
        caller,
        OpenAILLMService(
            **MODELS, settings=OpenAILLMService.Settings(system_instruction=INSTRUCTIONS)
        ),
        OpenAITTSService(**MODELS, sample_rate=24_000),
        transport.output(),
        assistant,
    ]
    worker = PipelineWorker(
        Pipeline(stages),
        params=PipelineParams(audio_in_sample_rate=8000, audio_out_sample_rate=8000),
        enable_rtvi=False,  # a telephone is no RTVI client
    )

    @transport.event_handler("on_client_connected")
    async def greet(*_: object) -> None:
        for sentence in ("Hello, this is your AI companion.", "How are you today?"):
            await worker.queue_frame(TTSSpeakFrame(sentence))

    @transport.event_handler("on_client_disconnected")
    async def leave(*_: object) -> None:
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    logger.remove()  # by default it logs every step of every turn
    logger.add(sys.stderr, level="WARNING")
    print(f"http://{address}", flush=True)
    uvicorn.Server(uvicorn.Config(app, loop="uvloop", log_level="warning")).run([listener])
