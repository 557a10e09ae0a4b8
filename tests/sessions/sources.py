"""Small sessions in the other agents' formats, each with the awkward parts of its format."""

import json

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="


def dated(lines):
    return [
        {"timestamp": f"2026-03-01T10:{second // 60:02}:{second % 60:02}.000Z", **line}
        for second, line in enumerate(lines)
    ]


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def text(words, kind="text"):
    return {"type": kind, "text": words}


def claude_line(uuid, parent, content, reply="", **fields):
    message = {"role": "user", "content": content}
    if reply:
        usage = {"input_tokens": 1000, "cache_read_input_tokens": 2000, "output_tokens": 10}
        message = {"role": "assistant", "content": content, "id": reply, "model": "claude-opus-5-5", "usage": usage}
    return {"type": message["role"], "uuid": uuid, "parentUuid": parent, "message": message, **fields}


def claude(cwd, *more, session="claude-1"):
    def use(name):
        return [{"type": "tool_use", "id": name, "name": "Bash", "input": {"command": f"run {name}"}}]

    def result(name, content):
        return [{"type": "tool_result", "tool_use_id": name, "content": content}]

    line, image = claude_line, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}}
    attached = {"type": "file", "filename": "a.txt", "content": {"file": {"content": "attached words"}}}
    kept = {"preservedMessages": {"uuids": ["a4"]}}
    lines = [
        {"type": "queue-operation", "message": "of a kind that is not known"},
        line("m", None, "noise: a caveat", isMeta=True),
        line("c", "m", "<command-name>/noise</command-name>"),
        line("o", "c", "<local-command-stdout>noise</local-command-stdout>"),
        line("u1", "o", [text("<system-reminder>noise</system-reminder>"), text("compacted prompt"), image]),
        {"type": "attachment", "uuid": "f", "parentUuid": "u1", "attachment": attached},
        line("a1", "f", [{"type": "thinking", "thinking": "noise", "signature": "s"}], "msg1"),
        line("a2", "a1", use("one"), "msg1"),
        line("a3", "a2", use("two"), "msg1"),
        line("r2", "a3", result("two", [text("result off the path")])),
        line("r1", "a2", result("one", "half a pair \ud83d")),
        line("a4", "r1", [text("kept reply")], "msg2"),
        {
            "type": "system",
            "subtype": "compact_boundary",
            "uuid": "b",
            "logicalParentUuid": "a4",
            "compactMetadata": kept,
        },
        line("s", "b", "the gist", isCompactSummary=True),
        line("x", "s", "noise: a prompt that was taken back"),
        line("u2", "s", "last prompt"),
        line("a5", "u2", use("unanswered"), "msg3"),
        line("side", None, "noise from a subagent", isSidechain=True),
        {"type": "custom-title", "customTitle": "Its title"},
        {"type": "ai-title", "aiTitle": "noise"},
        *more,
    ]
    return dated({"sessionId": session, "cwd": str(cwd), "gitBranch": "main", **line} for line in lines)


def codex(cwd):
    def item(kind, **fields):
        return {"type": "response_item", "payload": {"type": kind, **fields}}

    def user(words):
        return item("message", role="user", content=[text(words, "input_text")])

    def event(kind, **fields):
        return {"type": "event_msg", "payload": {"type": kind, **fields}}

    def tokens(requests):
        last = {"input_tokens": 3000, "cached_input_tokens": 2000, "output_tokens": 10}
        total = {bucket: number * requests for bucket, number in last.items()}
        return event("token_count", info={"last_token_usage": last, "total_token_usage": total})

    history = [user("<environment_context>noise</environment_context>"), user("kept reply"), user("the gist")]
    lines = [
        {
            "type": "session_meta",
            "payload": {"id": "codex-1", "cwd": str(cwd), "source": "cli", "git": {"branch": "main"}},
        },
        item("message", role="developer", content=[text("noise", "input_text")]),
        user("# AGENTS.md instructions for noise"),
        user("<environment_context>noise</environment_context>"),
        {"type": "turn_context", "payload": {"model": "gpt-5", "cwd": str(cwd)}},
        user("compacted prompt"),
        event("user_message", message="compacted prompt"),
        event("token_count", info=None),
        item("reasoning", summary=[text("noise", "summary_text")], encrypted_content="noise"),
        item("function_call", name="shell", call_id="one", arguments='{"command": ["run one"]}'),
        item("custom_tool_call", name="apply_patch", call_id="two", input="run two"),
        item("function_call_output", call_id="one", output="half a pair \ud83d"),
        item("custom_tool_call_output", call_id="two", output=[text("result off the path", "input_text")]),
        tokens(1),
        tokens(1),
        {
            "type": "compacted",
            "payload": {"message": "the gist", "replacement_history": [h["payload"] for h in history]},
        },
        user("noise: a prompt that was taken back"),
        item("message", role="assistant", content=[text("noise", "output_text")]),
        tokens(2),
        event("thread_rolled_back", num_turns=1),
        user("last prompt"),
        item("function_call", name="shell", call_id="unanswered", arguments="{}"),
        tokens(3),
    ]
    return dated(lines)


def pi(cwd):
    def message(name, parent, role, content, **fields):
        return {
            "type": "message",
            "id": name,
            "parentId": parent,
            "message": {"role": role, "content": content, **fields},
        }

    def reply(name, parent, *content, **fields):
        usage = {"input": 1000, "cacheRead": 2000, "output": 10, "cost": {"total": 0.5}}
        return message(name, parent, "assistant", content, provider="openai", model="gpt-5", usage=usage, **fields)

    def use(name):
        return {
            "type": "toolCall",
            "id": f"call_{name}|fc_{name}",
            "name": "bash",
            "arguments": {"command": f"run {name}"},
        }

    lines = [
        {"type": "session", "version": 3, "id": "pi-1", "cwd": str(cwd)},
        message("s", None, "system", "noise"),
        message(
            "u1", "s", "user", [text("compacted prompt"), {"type": "image", "mimeType": "image/png", "data": PIXEL}]
        ),
        reply("a1", "u1", {"type": "thinking", "thinking": "noise"}, use("one"), use("two")),
        message("r1", "a1", "toolResult", [text("half a pair \ud83d")], toolCallId="call_one|fc_one"),
        message("r2", "r1", "toolResult", [text("result off the path")], toolCallId="call_two|fc_two"),
        {"type": "label", "id": "l", "parentId": "r2"},
        reply("a2", "l", text("noise")),
        {
            "type": "context_edit",
            "id": "e1",
            "parentId": "a2",
            "targetId": "a2",
            "replacement": {"content": "kept reply"},
        },
        {"type": "compaction", "id": "c", "parentId": "e1", "summary": "the gist", "firstKeptEntryId": "a2"},
        message("x", "c", "user", "noise: a prompt that was taken back"),
        message("y", "c", "user", "noise: a prompt that was removed"),
        {"type": "context_edit", "id": "e2", "parentId": "y", "targetId": "y", "replacement": None},
        message("u2", "e2", "user", "last prompt"),
        message("z", "u2", "assistant", [text("noise")], stopReason="aborted"),
        reply("a3", "z", use("unanswered")),
        {"type": "session_info", "id": "n", "parentId": "a3", "name": "Its title"},
    ]
    return dated(lines)


SAMPLES = {"claude": claude, "codex": codex, "pi": pi}
PLACES = {
    "claude": ".claude/projects/-project/claude-1.jsonl",
    "codex": ".codex/sessions/2026/03/01/rollout-codex-1.jsonl",
    "pi": ".pi/agent/sessions/--project--/pi-1.jsonl",
}
