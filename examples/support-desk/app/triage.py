"""Sends each new ticket to the right team."""

import json
import sys

from openai import OpenAI

client = OpenAI()

PROMPT = "You route support tickets. Pick the team that should answer, and say whether it is urgent."
TICKET_SCHEMA = {
    "type": "object",
    "properties": {
        "team": {"type": "string", "enum": ["billing", "shipping", "technical"]},
        "urgent": {"type": "boolean"},
    },
    "required": ["team", "urgent"],
    "additionalProperties": False,
}


def triage(ticket: str) -> dict:
    reply = client.chat.completions.create(
        model="gpt-4o-mini",
        messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": ticket}],
        response_format={"type": "json_schema", "json_schema": {"name": "ticket", "schema": TICKET_SCHEMA, "strict": True}},
    )
    return json.loads(reply.choices[0].message.content)


if __name__ == "__main__":
    for line in sys.stdin:
        print(triage(line.strip()))
