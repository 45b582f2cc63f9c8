"""Runs a small Inspect task on the mock model, and writes its log in each layout below the folder given."""

import os
import sys
from pathlib import Path

folder = Path(sys.argv[1])
os.environ |= {
    "XDG_DATA_HOME": str(folder / "data"),
    "XDG_CACHE_HOME": str(folder / "cache"),
    "INSPECT_DISPLAY": "none",
}

from inspect_ai import Task, eval  # noqa: E402
from inspect_ai.agent import agent, as_tool  # noqa: E402
from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.log import convert_eval_logs  # noqa: E402
from inspect_ai.log._recorders.chunked.convert import convert_eval_logs_to_chunked  # noqa: E402
from inspect_ai.model import ChatMessageAssistant, ModelOutput, ModelUsage, get_model  # noqa: E402
from inspect_ai.scorer import includes  # noqa: E402
from inspect_ai.solver import generate, system_message, use_tools  # noqa: E402
from inspect_ai.tool import ToolCall, tool  # noqa: E402


@tool
def add():
    async def execute(x: int, y: int):
        """Adds two numbers.

        Args:
            x: The first.
            y: The second.
        """
        return x + y

    return execute


@agent
def auditor():
    async def execute(state):
        """Checks the sums."""
        messages, state.output = await get_model().generate_loop(state.messages, tools=[add()])
        state.messages.extend(messages)
        return state

    return execute


def reply(text, *calls):
    asked = [ToolCall(id=call_id, function=name, arguments=arguments) for call_id, name, arguments in calls]
    output = ModelOutput.from_message(ChatMessageAssistant(content=text, tool_calls=asked or None))
    # Without usage, the mock model downloads a tokenizer to count with.
    output.model, output.usage = "mockllm", ModelUsage(input_tokens=5, output_tokens=2, total_tokens=7)
    return output


def replies():
    return [
        reply("Adding.", ("a", "add", {"x": 1, "y": 2}), ("b", "add", {"x": 3, "y": 4})),
        reply("Checking.", ("ask", "auditor", {"input": "Is it 10?"})),
        reply("", ("a", "add", {"x": 5, "y": 5})),
        reply("Fine."),
        reply("It is 10."),
    ]


task = Task(
    dataset=[Sample(input="Add 1, 2, 3 and 4.", target="10")],
    solver=[system_message("Add carefully. " * 20), use_tools(add(), as_tool(auditor())), generate()],
    scorer=includes(),
    epochs=2,
)
model = get_model("mockllm/model", custom_outputs=replies() + replies())
(log,) = eval(task, model=model, log_dir=str(folder / "eval"), temperature=0.2, seed=7, max_samples=1)
assert log.status == "success", log.error
convert_eval_logs(log.location, "json", str(folder / "json"))
convert_eval_logs_to_chunked(log.location, str(folder / "chunked"), chunk_size=4)
