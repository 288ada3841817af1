'use strict';

const assert = require('node:assert/strict');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { Project } = require('./support/cli.js');

const sample = (name) => join(__dirname, 'fixtures/import', name);
const text = (name) => readFileSync(sample(name), 'utf8');

async function imported(kind, path, files = {}, ...flags) {
  const project = new Project(files);
  const outcome = await project.json(['cases', 'import', kind, path, ...flags]);
  return { ...outcome, project, cases: project.readJson(outcome.written).cases };
}

/** One row of LiteLLM's standard log. */
const row = (content, answer, { system = 'Sort the ticket.', ...more } = {}) => ({
  call_type: 'acompletion',
  model: 'gpt-4o',
  messages: [{ role: 'system', content: system }, { role: 'user', content }],
  response: { choices: [{ message: typeof answer === 'string' ? { content: answer } : answer }] },
  ...more,
});
const log = (rows) => ({ 'log.jsonl': rows.map((one) => (typeof one === 'string' ? one : JSON.stringify(one))).join('\n') });

const COUNTS = {
  'otel/official-v2-events.logs.jsonl': 7,
  'otel/official-v2-latest.jsonl': 6,
  'otel/official-genai-spans.jsonl': 8,
  'otel/official-genai-events.logs.jsonl': 8,
  'otel/official-genai-console.txt': 8,
  'otel/official-v2-events-console-short.txt': 2,
  'otel/openllmetry-current.jsonl': 8,
  'otel/openllmetry-indexed.json': 8,
  'otel/openinference.jsonl': 8,
  'otel/vercel-ai6.json': 7,
  'otel/vercel-ai7.json': 7,
  'otel/span-events.jsonl': 7,
  'litellm/standard-logging.jsonl': 8,
  'litellm/spend-logs.jsonl': 8,
  'langfuse/observations-api-v1.json': 8,
  'langfuse/observations-export.csv': 8,
  'langfuse/events-export.jsonl': 8,
  'langfuse/blob-observations.jsonl': 8,
  'langfuse/trace-with-observations.json': 4,
  'langfuse/traces-export.json': 3,
  'langfuse/dataset-items-api.json': 4,
  'modelbump/suite.json': 4,
  'modelpin/scenarios': 4,
  'promptfoo/promptfooconfig.yaml': 6,
  'promptfoo/extract/promptfooconfig.yaml': 2,
};
for (const [name, count] of Object.entries(COUNTS)) {
  test(`${name} gives ${count} redacted cases`, async () => {
    const { cases, problems, project } = await imported(name.split('/')[0], sample(name));
    assert.deepEqual([cases.length, problems], [count, []]);
    const saved = JSON.stringify(cases);
    assert.doesNotMatch(saved, /example\.com|555-01|4111/);
    for (const kept of ['B-2207', '9400111899223302']) assert.ok(name.includes('scenarios') || saved.includes(kept) === text(name).includes(kept), kept);
    assert.equal((await project.json('cases list')).cases.length, count);
  });
}

const essence = ({ cases }) => cases.map(({ messages, checks }) => ({ roles: messages.map(({ role }) => role).join(), checks: checks.map(({ type }) => type).join() }));

test('every convention gives the same conversations and checks', async () => {
  const expected = await imported('litellm', sample('litellm/standard-logging.jsonl'));
  for (const name of Object.keys(COUNTS).filter((one) => COUNTS[one] >= 7)) {
    assert.deepEqual(essence(await imported(name.split('/')[0], sample(name))), essence(expected).slice(0, COUNTS[name]), name);
  }
  const [label, , extraction, lookup] = expected.cases;
  assert.deepEqual(label.checks[1], { type: 'label_in', labels: ['billing', 'bug', 'feature'], expected: 'billing' });
  assert.deepEqual(extraction.checks[2], { type: 'json_match', value: { quantity: 3, email: '[EMAIL_2]' } });
  assert.match(extraction.messages[1].content, /receipt to \[EMAIL_2\]/);
  assert.deepEqual(lookup.checks[2], { type: 'tool_args_match', name: 'lookup_order', arguments: { order_id: 'B-2207' } });
  assert.equal(expected.cases[7].checks[1].reference, 'The warehouse shuts early on Friday.');
});

test('log records take their model from spans in another file, whichever comes first', async () => {
  const [logs, spans] = ['logs', 'spans'].map((part) => text(`otel/official-v2-events.${part}.jsonl`));
  for (const files of [{ 'x/a': logs, 'x/b': spans }, { 'x/a': spans, 'x/b': logs }]) {
    const { cases, left_out } = await imported('otel', 'x', files);
    assert.deepEqual([cases.filter((one) => one.model).length, left_out['calls logged without their content']], [7, undefined]);
  }
});

test('a log without content names the switch', async () => {
  for (const [name, cure] of [['otel/official-v2-events.spans.jsonl', /CAPTURE_MESSAGE_CONTENT/], ['litellm/spend-logs-no-prompts.json', /store_prompts_in_spend_logs/]]) {
    const { code, stderr } = await new Project().run(['cases', 'import', name.split('/')[0], sample(name)]);
    assert.equal(code, 2);
    assert.match(stderr, cure);
  }
});

test('a file gives the same cases however it was saved', async () => {
  const [lines, csv] = [text('langfuse/blob-observations.jsonl'), text('langfuse/observations-export.csv')];
  const rows = lines.trim().split('\n').map((line) => JSON.parse(line));
  const [header, ...rest] = csv.split('\n');
  const expected = essence(await imported('langfuse', 'a', { a: lines }));
  for (const saved of [
    `\uFEFF\r\n${lines.replaceAll('\n', '\r\n\r\n')}`,
    Buffer.from(`\uFEFF${lines}`, 'utf16le'),
    gzipSync(lines),
    JSON.stringify(rows),
    JSON.stringify({ meta: {}, data: rows }, null, 2),
    rows.map((one) => JSON.stringify(one, null, 4)).join('\n'),
    `\uFEFFExport of January\r\n\r\n${[header.toUpperCase(), ...rest].join('\r\n')}`,
    csv.replaceAll(/("[^"]*")|,/g, (_, quoted) => quoted ?? ';'),
  ]) {
    assert.deepEqual(essence(await imported('langfuse', 'a', { a: saved })), expected, String(saved).slice(0, 60));
  }
});

test('a bad record is reported by line, and the rest import', async () => {
  const rows = [row('a', 'x'), '{"messages": [{"role', row('b', 'x'), '{"a": [1,', '{"a": nope}', row('a', 'x'), row('c', 'x', { status: 'failure' })];
  const { cases, problems, left_out } = await imported('litellm', 'log.jsonl', log(rows));
  assert.deepEqual([cases.length, problems.map((problem) => problem.line)], [2, [2, 4, 5]]);
  assert.deepEqual(left_out, { duplicates: 1, 'failed calls': 1, 'records that could not be read': 3 });
});

test('the sample keeps what is rare, and a second import adds nothing', async () => {
  const rows = Array.from({ length: 500 }, (_, n) => row(`ticket ${n}`, n === 77 ? 'legal' : 'billing'));
  rows.push(row('hello', 'Good morning, how may I help?', { system: 'Greet.' }), row('other', 'x', { model: 'gpt-4.1' }));
  const { cases, project } = await imported('litellm', 'log.jsonl', log(rows), '--limit', '5', '--model', 'gpt-4o');
  assert.deepEqual(cases.map(({ checks }) => checks[1].expected ?? checks[1].type).toSorted(), ['billing', 'billing', 'billing', 'legal', 'meaning']);
  assert.equal((await project.json('cases import litellm log.jsonl --limit 5 --model gpt-4o')).imported, 0);
});

test('redaction reaches every part of a case, and spares references', async () => {
  const secrets = ['ann@shop.example', '+44 20 7946 0958', '212.555.0187', '5555-5555-5555-4444', '078-05-1120', 'AB 12 34 56 C', 'DE89 3704 0044 0532 0130 00', `sk-${'a1'.repeat(12)}`];
  const kept = ['order 4012888888881881', 'order #112-3456789-1234567', 'tracking 1Z999AA10123456784', '2027-01-02 10:15:00', '1798880003', 'v1.22.333'];
  const call = { tool_calls: [{ id: 'c', function: { name: 'send', arguments: JSON.stringify({ to: secrets[0], password: 'hunter22', phone: 2125550187 }) } }] };
  const files = log([row(`${[...secrets, ...kept].join(', ')}, password: hunter22`, call)]);
  const [{ messages, checks }] = (await imported('litellm', 'log.jsonl', files)).cases;
  const placeholders = ['EMAIL', 'PHONE', 'PHONE_2', 'CARD', 'SSN', 'NATIONAL_ID', 'IBAN', 'REDACTED'].map((kind) => `[${kind}]`);
  assert.equal(messages[1].content, `${[...placeholders, ...kept].join(', ')}, password: [REDACTED]`);
  assert.deepEqual(checks[2].arguments, { to: '[EMAIL]', password: '[REDACTED]', phone: '[PHONE_2]' });
  assert.match(JSON.stringify((await imported('litellm', 'log.jsonl', files, '--allow-unredacted')).cases), /ann@shop/);
});

test('promptfoo: assertions carry over, and code is reported and not run', async () => {
  const { cases, notes } = await imported('promptfoo', sample('promptfoo/promptfooconfig.yaml'));
  assert.deepEqual(cases[2].checks, [{ type: 'no_refusal' }, { type: 'contains', text: 'bug', ignore_case: true }, { type: 'not_contains', text: 'feature' }]);
  assert.match(notes.join(), /javascript.*latency/);
  const config = { prompts: ['file://p.txt', 'file://make.py:go'], scenarios: [{ config: [{ vars: { a: 'x' } }], tests: ['t.csv'] }] };
  const files = { 'promptfooconfig.json': config, 'p.txt': '{{ a | upper }} <{{b}}>\r\n---\r\n{% if b %}{{b}}{% endif %}', 't.csv': '\uFEFFMy tests\r\nB;__Expected\r\n  \r\n"q;";starts-with: a.\r\n' };
  const other = await imported('promptfoo', '.', files);
  assert.deepEqual(other.cases.map((one) => [one.messages[0].content, one.checks[0].pattern]), [['X <q;>', '^a\\.'], ['q;', '^a\\.']]);
  assert.match(other.notes.join(), /make\.py/);
});
