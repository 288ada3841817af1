'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project } = require('./support/cli.js');

const FILE = 'swapcheck/cases/generated-drafts.json';
async function drafts(files) {
  const project = new Project(files);
  await project.run('cases init');
  return Object.assign(project.readJson(FILE).cases, { project });
}

const closed = (properties, required) => ({ type: 'object', properties, required, additionalProperties: false });
const TICKET = closed(
  {
    team: { type: 'string', enum: ['billing', 'bug'] },
    score: { type: 'integer', minimum: 1, description: 'Urgency' },
    lines: { type: 'array', items: closed({ sku: { type: 'string' } }, ['sku']) },
    note: { anyOf: [{ type: 'string' }, { type: 'null' }] },
  },
  ['team', 'score', 'lines'],
);

test('a Zod schema, and a prompt from a file', async () => {
  const [draft] = await drafts({
    'prompts/triage.md': 'Sort the ticket.\r\n',
    'src/schema.ts': `import { z } from "zod";
const Line = z.object({ sku: z.string() });
export const Ticket = z.object({ team: z.enum(["billing", "bug"]), score: z.number().int().min(1).describe("Urgency"), lines: z.array(Line), note: z.string().nullable().default(null) });`,
    'src/ask.ts': `import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import fs from "node:fs";
import path from "node:path";
import { Ticket } from "./schema";
const SYSTEM = fs.readFileSync(path.join(__dirname, "..", "prompts", "triage.md"), "utf8");
export const ask = (text: string) => new OpenAI().chat.completions.parse({ model: "gpt-4o", response_format: zodResponseFormat(Ticket, "ticket"),
  messages: [{ role: "system", content: SYSTEM }, { role: "user", content: text }] });`,
  });
  assert.deepEqual(draft.messages.map((message) => message.content), ['Sort the ticket.', '{{text}}']);
  assert.deepEqual([draft.response_format.schema, draft.checks[1].schema], [TICKET, TICKET]);
});

test('a Pydantic model, with inputs from the tests', async () => {
  const cases = await drafts({
    'app/triage.txt': 'Sort the ticket.',
    'app/ask.py': `from enum import Enum
from pathlib import Path
from openai import OpenAI
from pydantic import BaseModel, Field
class Team(str, Enum):
    BILLING = "billing"
    BUG = "bug"
class Line(BaseModel):
    sku: str
class Ticket(BaseModel):
    team: Team
    score: int = Field(..., ge=1, description="Urgency")
    lines: list[Line]
    note: str | None = None
with open(Path(__file__).parent / "triage.txt") as file:
    SYSTEM = file.read()
def triage(ticket):
    return OpenAI().responses.parse(model="gpt-4o", instructions=SYSTEM, input=f"Ticket: {ticket}", text_format=Ticket)`,
    'tests/test_ask.py': `from unittest import mock
@pytest.mark.parametrize("text,team", [("Charged twice", "billing"), ("It froze", "bug")])
def test_it(text, team):
    assert triage(text).team == team
def test_other():
    triage(ticket="Hello")`,
  });
  assert.deepEqual(cases.map((one) => one.messages[1].content), ['Ticket: Charged twice', 'Ticket: It froze', 'Ticket: Hello']);
  assert.deepEqual([cases[0].messages[0].content, cases[0].response_format.schema], ['Sort the ticket.', TICKET]);
});

test('labels from an enum, and inputs from a fixture', async () => {
  const cases = await drafts({
    'ask.ts': `import { generateText } from "ai";
import { openai } from "@ai-sdk/openai";
enum Team { Billing = "billing", Bug = "bug" }
export function sort(ticket: string) {
  return generateText({ model: openai("gpt-4o"), system: \`Answer with exactly one of: \${Object.values(Team).join(", ")}.\`, prompt: ticket });
}`,
    'test/fixtures/tickets.json': [{ text: 'Charged twice' }, { text: 'It froze' }],
    'test/ask.test.ts': 'import tickets from "./fixtures/tickets.json";\nfor (const one of tickets) sort(one.text);',
  });
  assert.deepEqual(cases.map((one) => one.messages[1].content), ['Charged twice', 'It froze']);
  assert.deepEqual(cases[0].checks[1], { type: 'label_in', labels: ['billing', 'bug'] });
});

const call = (prompt) => `OpenAI().responses.create(model="gpt-4o", instructions="${prompt}", input=text)\n`;

test('an edited draft survives a re-run, and the list names the call without a case', async () => {
  const { project, 0: draft } = await drafts({ 'a.py': `from openai import OpenAI\n${call('Sort.')}` });
  const edited = { ...draft, slice: 'hard', messages: [{ role: 'user', content: 'Mine.' }] };
  project.write({ [FILE]: { version: 1, cases: [edited] }, 'a.py': `from openai import OpenAI\n\n\n${call('Sort.')}${call('Sum up.')}` });
  const { slices, sites_without_case, cases } = await project.json('cases list');
  assert.deepEqual([slices, sites_without_case, cases[0].accepted], [{ hard: 1 }, ['a.py:5'], false]);
  assert.match((await project.run('cases init')).stdout, /\{\{text\}\}[^]*swapcheck record/);
  assert.deepEqual([project.readJson(FILE).cases.length, project.readJson(FILE).cases[0]], [2, edited]);
});
