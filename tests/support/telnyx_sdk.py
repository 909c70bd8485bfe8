"""Checks all that passed either way through the simulator against Telnyx's own library."""

import json

from pydantic import TypeAdapter
from telnyx import types
from telnyx.lib.webhook_verification import verify_webhook_signature
from telnyx.types import calls as actions

COMMANDS = {
    "dial": types.CallDialParams,
    "answer": actions.ActionAnswerParams,
    "streaming_start": actions.ActionStartStreamingParams,
    "streaming_stop": actions.ActionStopStreamingParams,
    "speak": actions.ActionSpeakParams,
    "transfer": actions.ActionTransferParams,
    "hangup": actions.ActionHangupParams,
    "gather_using_speak": actions.ActionGatherUsingSpeakParams,
    "bridge": actions.ActionBridgeParams,
    "message": types.MessageSendParams,
}
EVENTS = {
    "call.initiated": types.CallInitiatedWebhookEvent,
    "call.answered": types.CallAnsweredWebhookEvent,
    "call.hangup": types.CallHangupWebhookEvent,
    "call.speak.ended": types.CallSpeakEndedWebhookEvent,
    "call.machine.detection.ended": types.CallMachineDetectionEndedWebhookEvent,
    "streaming.stopped": types.CallStreamingStoppedWebhookEvent,
    "streaming.failed": types.CallStreamingFailedWebhookEvent,
    "call.gather.ended": types.CallGatherEndedWebhookEvent,
    "message.received": types.InboundMessageWebhookEvent,
    "message.finalized": types.DeliveryUpdateWebhookEvent,
}
RENAMED = {"from": "from_", "call_control_id": "call_control_id_to_bridge_with"}  # by the library


def check_traffic(simulated):
    for action, body in simulated.commands:
        sent = {RENAMED.get(name, name): value for name, value in body.items()}
        assert TypeAdapter(COMMANDS[action]).validate_python(sent, extra="forbid") == sent
    for body, headers in simulated.webhooks:
        event = json.loads(body)
        if shape := EVENTS.get(event["data"]["event_type"]):
            shape.model_validate(event)
        verify_webhook_signature(body, headers, simulated.settings["public_key"])
