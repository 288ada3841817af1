'use strict';

const assert = require('node:assert/strict');
const { generateKeyPairSync, verify } = require('node:crypto');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const { Project, root } = require('./support/cli.js');
const { serve } = require('./support/server.js');

const bundledText = readFileSync(join(root, 'registry/snapshot.json'), 'utf8');
const bundled = JSON.parse(bundledText);
const curated = JSON.parse(readFileSync(join(root, 'registry/announcements.json')));
const rows = (snapshot) => [...snapshot.models, ...snapshot.partial_models];

test('the bundled snapshot holds every announced fact, and no floor as an event', () => {
  for (const { route, model, version, type, precision, successor, note, as_of, evidence, ...facts } of curated.announcements) {
    const event = bundled.events.find((other) => other.route === route && other.type === type && other.version === version && [model, `${model}-${version}`].includes(other.model));
    const confidence = { provider: 'high', two_datasets: 'medium', one_dataset: 'low' }[evidence];
    const expected = { ...facts, date_precision: precision, to: successor, notes: note, last_verified: as_of, confidence };
    // The snapshot leaves out a null, where the announcements write one.
    const plain = (value) => JSON.parse(JSON.stringify(value ?? null, (_, inner) => inner ?? undefined) ?? 'null');
    for (const [key, value] of Object.entries(expected)) assert.deepEqual(plain(event?.[key]), plain(value), `${route} ${model} ${key}`);
  }
  for (const { model, not_before } of curated.floors) {
    assert.ok(!bundled.events.some((event) => event.model.startsWith(model) && event.effective === not_before && event.confidence !== 'high'), model);
  }
  assert.equal(new Set(rows(bundled).map((row) => row.route)).size, 13);
  assert.equal(new Set(bundled.events.map((event) => event.id)).size, bundled.events.length);
});

test('the bundled snapshot is up to date with the curated files', async () => {
  // With no feed at hand, each keeps its earlier facts. So any difference comes from an edit that was not built.
  const project = new Project({ 'registry/snapshot.json': bundledText });
  await project.run(`registry build --as-of ${bundled.generated_at.slice(0, 10)}`);
  const body = (text) => text.split('\n').slice(1);
  const [rebuilt, stored] = [body(project.read('registry/snapshot.json')), body(bundledText)];
  const at = rebuilt.findIndex((line, index) => line !== stored[index]);
  assert.equal(rebuilt[at], stored[at], 'run `npm start -- --cwd . registry build --offline`');
});

const notice = { route: 'openai-api', type: 'retirement', precision: 'exact', source: 'https://provider.example', as_of: '2027-01-01', via: ['provider-page'], evidence: 'provider' };
const litellmRow = (more) => ({ litellm_provider: 'openai', mode: 'chat', max_input_tokens: 8000, input_cost_per_token: 1e-6, output_cost_per_token: 2e-6, ...more });
const ending = (deprecation_date) => litellmRow({ deprecation_date, deprecation_source: 'https://provider.example' });
const INPUTS = {
  'announcements.json': {
    announcements: [{ ...notice, model: 'acme-1', effective: '2027-03-01' }],
    floors: [{ route: 'openai-api', model: 'acme-3', not_before: '2027-09-01' }],
  },
  'feeds/litellm-model-prices.json': {
    sample_spec: { litellm_provider: 'one of many', max_input_tokens: 'a number' },
    'acme-1': ending('2027-04-01'),
    'acme-2': ending('2027-05-01'),
    'acme-3': ending('2027-09-01'),
    'acme-4': litellmRow({ deprecation_date: '2027-02-01', supports_response_schema: true }),
    'azure/eu/acme-4': litellmRow({ litellm_provider: 'azure' }),
    'gemini-acme': litellmRow({ litellm_provider: 'vertex_ai-language-models' }),
  },
  'feeds/models-dev-api.json': {
    openai: { models: { 'acme-4': { tool_call: true, open_weights: false, release_date: '2026-05-01', limit: { context: 9000, output: 100 }, cost: { input: 0.5, output: 1 } } } },
  },
  'feeds/genai-prices.json': [
    {
      id: 'openai',
      models: [
        {
          id: 'acme-4',
          match: { starts_with: 'acme-4' },
          prices: [
            { prices: { input_mtok: 1, output_mtok: 2 } },
            { constraint: { start_date: '2027-02-01' }, prices: { input_mtok: { base: 2, tiers: [{ start: 5000, price: 4 }] }, output_mtok: 4, cache_read_mtok: 0.2 } },
          ],
        },
      ],
    },
  ],
  'feeds/openrouter-models.json': { data: [{ id: 'acme/one', context_length: 10, pricing: { prompt: '0.000001', completion: '-1' }, expiration_date: '2027-06-01' }] },
  'feeds/deprecations-info.json': [
    { provider: 'OpenAI', model_id: 'acme-2', shutdown_date: '2027-05-01', url: 'https://provider.example' },
    { provider: 'OpenAI', model_id: 'Agent Builder', shutdown_date: '2027-05-01', url: 'https://provider.example' },
  ],
};
const BUILD = 'registry build --announcements announcements.json --feeds feeds --out out.json';

test('feeds are merged by strength, and conflicts are listed', async () => {
  const project = new Project(INPUTS);
  const { conflicts } = await project.json(BUILD);
  const snapshot = project.readJson('out.json');
  assert.deepEqual(snapshot.events.map((event) => [event.id, event.effective, event.confidence, event.date_precision]), [
    ['openai-api.price_change.acme-4.2027-02-01', '2027-02-01', 'low', 'estimated'],
    ['openai-api.retirement.acme-1', '2027-03-01', 'high', 'exact'],
    ['openai-api.retirement.acme-2', '2027-05-01', 'medium', 'estimated'],
    ['openrouter.retirement.acme__one', '2027-06-01', 'high', 'exact'],
  ]);
  const [merged, ...twins] = rows(snapshot).filter((row) => row.id === 'acme-4');
  assert.deepEqual([twins, merged.cost, merged.limit.context, merged.license, merged.capabilities.structured_output], [[], { input: 1, output: 2 }, 9000, 'proprietary', true]);
  assert.deepEqual(merged.prices[1], { from: '2027-02-01', input: 2, output: 4, cache_read: 0.2, tiers: [{ above: 5000, input: 4, output: 4 }] });
  assert.equal(rows(snapshot).find((row) => row.id === 'gemini-acme').route, 'google-vertex');
  assert.deepEqual(conflicts, [
    'openai-api:acme-1 retirement: kept 2027-03-01, litellm says 2027-04-01',
    'openai-api:acme-4 price: kept $1/$2, other feeds say $0.5/$1',
  ]);
});

test('the same inputs give the same bytes, from files or from URLs', async (t) => {
  const { url } = await serve(t, () => ({ body: INPUTS['feeds/litellm-model-prices.json'] }));
  const [first, second] = [new Project(INPUTS), new Project({ ...INPUTS, 'feeds/litellm-model-prices.json': '' })];
  await Promise.all([first.run(BUILD), second.run(`${BUILD} --feed litellm=${url}/prices.json`)]);
  assert.equal(second.read('out.json'), first.read('out.json'));
});

for (const [what, content] of [['fails', '<html>'], ['changes shape', { models: [] }], ['renames its fields', { 'acme-1': { litellm_provider: 'openai' } }]]) {
  test(`a feed that ${what} keeps its earlier facts`, async () => {
    const project = new Project(INPUTS);
    await project.run(BUILD);
    const before = project.readJson('out.json');
    project.write({ 'feeds/litellm-model-prices.json': content });
    const { feeds, exit } = await project.json(BUILD);
    assert.ok(exit === 0 && feeds.find((feed) => feed.name === 'litellm').problem);
    assert.deepEqual(project.readJson('out.json'), before);
  });
}

test('a build that would lose over a fifth refuses', async () => {
  const project = new Project({ ...INPUTS, 'out.json': bundledText });
  const { code, stderr } = await project.run(BUILD);
  assert.deepEqual([code, project.read('out.json') === bundledText], [3, true]);
  assert.match(stderr, /previous one had \d+, so nothing was written/);
});

test('a mistake in the announcements is reported by line', async () => {
  const project = new Project({ ...INPUTS, 'announcements.json': { announcements: [{ ...notice, model: 'a-1', effective: null, route: 'opnai-api' }] } });
  assert.match((await project.run(BUILD)).stderr, /announcements\.json:4[^]*did you mean `openai-api`/);
});

test("a company's signed snapshot verifies in Node, and serves its own clients", async (t) => {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const keys = { 'private.pem': privateKey.export({ type: 'pkcs8', format: 'pem' }), 'public.pem': publicKey.export({ type: 'spki', format: 'pem' }) };
  const project = new Project({ ...INPUTS, ...keys });
  await project.run(`${BUILD} --sign-key private.pem`);
  assert.ok(verify(null, Buffer.from(project.read('out.json')), publicKey, Buffer.from(project.read('out.json.sig'), 'base64')));

  const { url } = await serve(t, ({ path }) => ({ body: project.read(path) }));
  const { stdout } = await project.run(`explain acme-1 --registry-url ${url}/out.json --registry-key public.pem`, { SWAPCHECK_OFFLINE: '' });
  assert.match(stdout, /acme-1 retires in 58 days[^]*\(remote\)/);
});

test('a build that could read no feed is not dated as fresh', async () => {
  const project = new Project({ 'registry/snapshot.json': bundledText });
  assert.equal((await project.json('registry build --as-of 2030-01-01')).generated_at, bundled.generated_at);
  assert.equal((await new Project().run('registry build')).code, 2);
});
