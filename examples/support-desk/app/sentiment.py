"""Scores reviews with a small model on our own server. As a script, it reads one review a line."""

import json
import os
import sys

from openai import OpenAI

client = OpenAI(base_url=os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8080/v1"), api_key="unused")

PROMPT = 'Classify the sentiment of the review. Reply only with JSON: {"label":"positive"} or {"label":"negative"}.'
LABEL_SCHEMA = {
    "type": "object",
    "properties": {"label": {"enum": ["positive", "negative"]}},
    "required": ["label"],
    "additionalProperties": False,
}


def sentiment(review: str) -> str:
    reply = client.chat.completions.create(
        model="smollm2-360m",
        temperature=0.7,
        max_tokens=24,
        messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": f"Review: {review}"}],
        response_format={"type": "json_schema", "json_schema": {"name": "sentiment", "schema": LABEL_SCHEMA}},
    )
    return json.loads(reply.choices[0].message.content)["label"]


if __name__ == "__main__":
    for line in sys.stdin:
        print(sentiment(line.strip()))
