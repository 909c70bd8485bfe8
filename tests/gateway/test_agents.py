"""The MCP tools, through the official client."""

import os
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.processes import KINLINE
from tests.support.running import BILL, KEY, MAY, turns


@asynccontextmanager
async def over_http(kinline, **options):
    headers = {"Authorization": f"Bearer {KEY}", "Host": "care.example.org"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
        Client(streamable_http_client(f"{kinline.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_gets_calls_logs_and_updates(kinline, carrier, mode):
    async with over_http(kinline, mode=mode) as agent:
        assert (await use(agent, "persona_get_caller", phone=MAY))["found"] is False
        await kinline.enrol()
        context = (await use(agent, "persona_get_caller", phone=MAY))["prompt_context"]
        placed = await use(agent, "place_call", to=MAY, purpose=context, greeting="Hello, May.")
        call = await carrier.next_ringing()
        await call.answer()
        await call.listen(0.3)
        await call.hang_up()
        await kinline.wrapped_up()

        logged = await use(
            agent, "persona_log_call", phone=MAY, summary="Well.", call_id=placed["call_id"]
        )
        saved = await use(agent, "persona_update_docs", phone=MAY, memory={"2026-03-21": "Roses."})
        assert (await use(agent, "persona_update_docs", phone=MAY))["updated"] == []

    assert "Hello, May." in turns(logged["call"])[0] and logged["call"]["direction"] == "outbound"
    assert saved["updated"] == ["memory"] and len(await kinline.calls()) == 1


async def test_the_memory_tools(kinline):
    async with over_http(kinline) as agent:

        async def user_memory(action, **arguments):
            return await use(agent, "user_memory", phone=MAY, action=action, **arguments)

        assert await user_memory("list", key=None, value=None) == {"memories": []}
        for value in ("42", '{"a":1}', "null"):  # text stays text
            await user_memory("save", key="preference_style", value=value)
            assert (await user_memory("recall", key="preference_style"))["value"] == value
        await use(
            agent, "store_memory", phone=MAY, content="用户喜欢京剧", importance=8, tags=["偏好"]
        )

        (found,) = (await use(agent, "search_memories", phone=MAY, query="京剧"))["results"]
        assert found["text"] == "用户喜欢京剧"
        assert (await use(agent, "get_context", phone=MAY, limit=1))["context"].startswith(
            "- [8/10]"
        )
        for _ in range(2):
            assert (await user_memory("forget", key="preference_style"))["success"]
        assert (await user_memory("recall", key="preference_style"))["value"] is None


async def test_the_prompt_teaches_the_order_and_errors_name_their_cause(kinline):
    async with over_http(kinline) as agent:
        guide = (await agent.get_prompt("caller_memory")).messages[0].content.text
        order = ["persona_get_caller", "place_call", "persona_log_call", "persona_update_docs"]
        assert sorted(order, key=guide.index) == order
        assert all(tool.name in guide for tool in (await agent.list_tools()).tools)

        assert "too short" in await refusal(agent, "persona_get_caller", phone="+1202")
        assert "phone: it is needed" in await refusal(agent, "get_context")
        assert "importance" in await refusal(
            agent, "store_memory", phone=MAY, content="x", importance=0
        )
        assert "key: it is needed" in await refusal(agent, "user_memory", phone=MAY, action="save")


async def test_stdio_shares_the_gateways_data_and_can_be_kept_to_one_caller(
    kinline, redis, carrier, tmp_path
):
    await kinline.enrol()
    settings = {
        "DATA_DIR": tmp_path / "agent",
        "REDIS_URL": redis.url,
        "API_KEY": KEY,
        "PORT": kinline.url.rpartition(":")[2],
        "ENCODER": False,
    }
    environment = {"PATH": os.environ["PATH"]} | {
        f"KINLINE_{k}": str(v) for k, v in settings.items()
    }
    command = StdioServerParameters(
        command=str(KINLINE), args=["mcp", "--caller", MAY], env=environment
    )
    async with Client(command) as agent:
        await use(agent, "store_memory", content="Likes jasmine tea")
        assert (await use(agent, "place_call"))["status"] == "queued"
        assert "kept to one caller" in await refusal(agent, "get_context", phone=BILL)
        assert "kept to one caller" in await refusal(agent, "place_call", to=BILL)
    assert await kinline.memories() == ["Likes jasmine tea"]
    await carrier.next_ringing()
