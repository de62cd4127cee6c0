"""A server with OpenAI's chat API or ollama's, whose delays and faults are known.

It takes its port and a JSON object of the settings in `USUAL`, and logs the requests to a file."""

import asyncio
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

USUAL = {
    "first_ms": 20,
    "token_ms": 2,
    "per_chunk": 1,
    # Empty chunks and comments come before the first token and between the others.
    "padded": False,
    "reasoning": 0,
    "most_tokens": 10**6,
    "most_words": 10**6,
    "slots": 10**6,
    "counts": True,
    "ollama": False,
    "strict": False,
    "key": "",
    "models": ["toy"],
    "loading_ms": 0,
    # Every nth request after the warm-up has the fault: refuse, error, cut, stall or die.
    "fault": "",
    "every": 4,
    "log": "",
}


class ChatServer:
    def __init__(self, settings):
        self.__dict__.update(USUAL | settings)
        self.turns = asyncio.Semaphore(self.slots)
        self.ready_at = time.monotonic() + self.loading_ms / 1e3
        self.count = -3

    def chunk(self, text="", kind="content", **rest):
        if self.ollama:
            message = {{"content": "content"}.get(kind, "thinking"): text}
            return json.dumps({"message": message, "done": False} | rest).encode() + b"\n"
        choices = [{"delta": {kind: text}, "finish_reason": rest.pop("reason", None)}]
        return b"data: " + json.dumps({"choices": choices} | rest).encode() + b"\r\n\r\n"

    def ending(self, words, tokens):
        if self.ollama:
            return self.chunk(done=True, prompt_eval_count=words, eval_count=tokens)
        usage = {"prompt_tokens": words, "completion_tokens": tokens} if self.counts else None
        return self.chunk(reason="length") + self.chunk(choices=[], usage=usage) + b"data: [DONE]\n"

    async def stream(self, request, fault, writer):
        content = request["messages"][0]["content"]
        words = len((content if isinstance(content, str) else content[0]["text"]).split()) + 10
        tokens = min(
            request.get("max_tokens") or request["options"]["num_predict"], self.most_tokens
        )
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        padding = (self.chunk() + b": waiting\n\n") * self.padded
        writer.write(padding)
        start = time.monotonic() + self.first_ms / 1e3
        pieces = {kind: self.chunk("a", kind) for kind in ("content", "reasoning_content")}
        # The first token comes by itself, as it does after a real prompt.
        for last in [*range(0, tokens - 1, self.per_chunk), tokens - 1]:
            await asyncio.sleep(max(0, start + last * self.token_ms / 1e3 - time.monotonic()))
            writer.write(
                pieces["reasoning_content" if last < self.reasoning else "content"] + padding
            )
            if fault and last > 0:
                if fault == "die":
                    sys.exit("out of memory")
                if fault == "error":
                    writer.write(b'data: {"error": {"message": "Context size exceeded"}}\n\n')
                return await asyncio.sleep(600 if fault == "stall" else 0)
        return writer.write(self.ending(min(words, self.most_words), tokens))

    def answer_to(self, path):
        if self.ollama:
            models = [{"name": name, "size": 1000, "size_vram": 600} for name in self.models]
            listing = {"models": models}
            return {
                "/api/version": {"version": "0.9"},
                "/api/tags": listing,
                "/api/ps": listing,
            }.get(path)
        return {"/v1/models": {"data": [{"id": name} for name in self.models]}}.get(path)

    async def handle(self, reader, writer):
        def respond(status, body):
            writer.write(
                f"HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{json.dumps(body)}".encode()
            )

        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
        headers = dict(line.split(": ", 1) for line in lines if line)
        request = json.loads(await reader.readexactly(int(headers.get("Content-Length", 0))) or "0")
        given = headers.get("Authorization", "Bearer ").removeprefix("Bearer ")
        if time.monotonic() < self.ready_at:
            return respond(503, {"error": "Loading model"})
        if given != self.key:
            return respond(401, {"error": {"message": f"{given} is no key"}})
        if not request:
            answer = self.answer_to(first.split()[1])
            return respond(200 if answer else 404, answer)
        if self.strict and "ignore_eos" in request:
            return respond(400, {"error": {"message": "Unrecognized argument: ignore_eos"}})
        if self.log:
            with Path(self.log).open("a") as file:
                print(json.dumps(request), file=file)
        self.count += 1
        fault = self.fault if self.count > 0 and self.count % self.every == 0 else ""
        if fault == "refuse":
            return respond(429, {"error": {"message": "Too many requests"}})
        async with self.turns:
            return await self.stream(request, fault, writer)

    async def serve(self, port):
        async def connected(reader, writer):
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await self.handle(reader, writer)
            writer.close()

        server = await asyncio.start_server(connected, "127.0.0.1", port, backlog=1024)
        await server.serve_forever()


def command(port, **settings):
    return [sys.executable, __file__, str(port), json.dumps(settings)]


if __name__ == "__main__":
    asyncio.run(ChatServer(json.loads(sys.argv[2])).serve(int(sys.argv[1])))
