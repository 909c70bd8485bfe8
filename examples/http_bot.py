"""A front desk behind a URL. Run it, and set KINLINE_BOT__URL=http://127.0.0.1:9000"""

import json
import os

from aiohttp import web


async def reply(request):
    turn = await request.json()
    said = (turn["text"] or "").lower()
    if turn["text"] is None:
        events = [{"type": "text", "text": f"Hello, {turn['caller_name'] or 'there'}."}]
    elif "manager" in said:
        events = [{"type": "transfer", "to": "+12025550199"}]
    elif "bye" in said:
        events = [{"type": "text", "text": "Goodbye."}, {"type": "hangup"}]
    else:
        events = [{"type": "text", "text": "We are open from nine to five."}]
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    for event in events:
        await response.write(json.dumps(event).encode() + b"\n")
    return response


app = web.Application()
app.router.add_post("/", reply)
web.run_app(app, host="127.0.0.1", port=int(os.environ.get("PORT", 9000)))
