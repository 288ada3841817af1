// The official clients, through the proxy, to aimock.
'use strict';

const assert = require('node:assert/strict');
const { join } = require('node:path');
const { test } = require('node:test');
const { LLMock } = require('@copilotkit/aimock');
const { Project } = require('./support/cli.js');
const { KEY, everyRoute, serve } = require('./support/server.js');

const record = (script) => ['record', '--', process.execPath, ...script];
const casesOf = (project) => Object.entries(project.contents()).filter(([name]) => name.includes('imported-')).flatMap(([, text]) => JSON.parse(text).cases);

test('each client and API, streamed or not, gives the same cases', async (t) => {
  const mock = new LLMock({ port: 0, host: '127.0.0.1', chunkSize: 3 });
  mock.onMessage('Where is', { toolCalls: [{ name: 'track', arguments: '{"parcel":88}' }] });
  mock.onMessage('charged twice', { content: 'billing' });
  const url = await mock.start();
  t.after(() => mock.stop());
  const project = new Project({ 'a.py': 'model = "gpt-4o"' }, everyRoute(url));
  const { code, stdout, stderr } = await project.run(record([join(__dirname, 'support/app.mjs')]));
  assert.deepEqual([code, stdout], [0, 'billing\n'.repeat(8)], stderr);
  assert.match(stderr, /scan does not find claude-sonnet-4-6, gemini-3\.8-flash, gpt-4\.1;/);

  const cases = casesOf(project);
  assert.equal(cases.length, 16);
  for (const { messages, checks, tools, max_tokens } of cases) {
    assert.deepEqual([messages[0], max_tokens], [{ role: 'system', content: 'Be brief.' }, 50]);
    if (tools) assert.deepEqual([tools[0].parameters.required, checks[2].arguments], [['parcel'], { parcel: 88 }]);
    else assert.deepEqual([messages[1].content.endsWith('[EMAIL]'), checks[1].expected], [true, 'billing']);
  }
  assert.ok(!JSON.stringify(project.contents()).includes(KEY));
});

test('traffic passes unchanged and at once, also when it cannot be recorded', async (t) => {
  let finish;
  const { url, requests } = await serve(t, (request, outgoing) => {
    if (request.path.includes('done')) return finish(), { status: 418, body: 'tea' };
    outgoing.writeHead(200, { 'x-mark': 'kept' }).write('first');
    finish = () => outgoing.end('last');
  });
  const script = `(async () => {
    const reply = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions?a=1', { method: 'POST', headers: { authorization: 'mine' }, body: 'not json' });
    const reader = reply.body.getReader();
    const first = Buffer.from((await reader.read()).value);
    const other = await fetch(process.env.OPENAI_BASE_URL + '/done');
    const stray = await fetch(new URL('/elsewhere', process.env.OPENAI_BASE_URL));
    console.log(reply.headers.get('x-mark'), first + Buffer.from((await reader.read()).value), other.status, await other.text(), stray.status);
    process.exit(7);
  })()`;
  const { code, stdout } = await new Project({}, { OPENAI_BASE_URL: `${url}/v1` }).run(record(['-e', script]));
  assert.deepEqual([code, stdout], [7, 'kept firstlast 418 tea 404\n']);
  assert.deepEqual([requests.length, requests[0].path, requests[0].text, requests[0].headers.authorization], [2, '/v1/chat/completions?a=1', 'not json', 'mine']);
});

test('what was recorded is saved when the command is stopped', { skip: process.platform === 'win32' }, async (t) => {
  const { url } = await serve(t, () => ({ body: { choices: [{ message: { content: 'yes' } }] } }));
  const script = `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body: '{"model": "small", "messages": [{"role": "user", "content": "Open?"}]}' })
    .then((reply) => reply.text()).then(() => console.log('ready')); setInterval(() => {}, 1000)`;
  const project = new Project({}, { SWAPCHECK_LOCAL_BASE_URL: `${url}/v1` });
  const { child, done } = project.start(record(['-e', script]));
  child.stdout.once('data', () => child.kill('SIGTERM'));
  await done;
  assert.deepEqual(casesOf(project).map((one) => one.model), ['local:small']);
});

test('a command that does not exist is named', async () => {
  const { code, stderr } = await new Project().run('record -- no-such-program');
  assert.deepEqual([code, /cannot run no-such-program/.test(stderr)], [2, true]);
});
