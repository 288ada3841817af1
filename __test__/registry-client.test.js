// The remote registry, signed here by Node's crypto as an independent signer.
'use strict';

const assert = require('node:assert/strict');
const { generateKeyPairSync, sign } = require('node:crypto');
const { readFileSync, readdirSync, utimesSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const { Project, openaiCall, root } = require('./support/cli.js');
const { serve } = require('./support/server.js');

const { publicKey, privateKey } = generateKeyPairSync('ed25519');
const PEM = publicKey.export({ type: 'spki', format: 'pem' });
const BUNDLED_AT = JSON.parse(readFileSync(join(root, 'registry/snapshot.json'))).generated_at;
/** An instant that many days after the bundled snapshot was built. */
const after = (days) => new Date(Date.parse(BUNDLED_AT) + days * 86_400_000).toISOString();
const day = (days) => after(days).slice(0, 10);

const event = (route, model, effective, more) => ({
  id: `${route}.retirement.${model}`,
  type: 'retirement',
  provider: 'any',
  route,
  model,
  effective,
  date_precision: 'exact',
  source: 'https://provider.example/notice',
  confidence: 'high',
  first_seen: day(1),
  last_verified: day(1),
  ...more,
});
const snapshot = (more) => `${JSON.stringify({ version: 1, generated_at: after(1), events: [event('openai-api', 'gpt-6-luna', '2027-01-10')], models: [], ...more })}\n`;
const signed = (text) => ({ text, signature: sign(null, Buffer.from(text), privateKey).toString('base64') });

/** A registry whose `served` files a test can change, and a project that uses it. */
async function setUp(t, text = snapshot(), files = { 'a.py': openaiCall('gpt-6-luna') }) {
  const served = signed(text);
  const server = await serve(t, ({ path }) => {
    const body = path.endsWith('.sig') ? served.signature : served.text;
    return body === undefined ? { status: 404 } : { body };
  });
  const project = new Project(files, { SWAPCHECK_OFFLINE: '', SWAPCHECK_REGISTRY_URL: `${server.url}/snapshot.json`, SWAPCHECK_REGISTRY_KEY: PEM });
  const cacheFiles = () => readdirSync(join(project.cache, 'swapcheck')).map((name) => join(project.cache, 'swapcheck', name));
  const expire = () => cacheFiles().forEach((path) => utimesSync(path, 0, Date.now() / 1000 - 25 * 3600));
  return { ...server, served, project, cacheFiles, expire };
}

test('a signed snapshot is used, cached for a day, and fetched again after', async (t) => {
  const { project, requests, expire } = await setUp(t);
  const origin = async (args = '') => {
    const { registry_source, exit } = await project.json(`watch ${args}`.trim());
    return [registry_source, exit, requests.length];
  };
  assert.deepEqual(await origin('--offline'), ['bundled', 0, 0]);
  assert.deepEqual(await origin(), ['remote', 1, 2]);
  assert.deepEqual(await origin(), ['cache', 1, 2]);
  expire();
  assert.deepEqual(await origin('--offline'), ['cache', 1, 2]);
  assert.deepEqual(await origin(), ['remote', 1, 4]);
});

for (const [what, files, cause] of [
  ['truncated', { text: snapshot().slice(0, 80) }, /failed its signature check/],
  ['tampered', { text: snapshot({ events: [] }) }, /failed its signature check/],
  ['unsigned', { signature: undefined }, /signature \(\.sig\) is missing/],
  ['oversized', { text: Buffer.alloc(33 << 20, 32) }, /over the limit of 32 MiB/],
  ['stale', signed(snapshot({ generated_at: after(0), events: [] })), /older than the cached one/],
  ['signed but unreadable', signed('{"version":1'), /not a snapshot/],
  ['newer-format', signed(snapshot({ version: 2 })), /needs a newer Swapcheck/],
]) {
  test(`a ${what} snapshot is exit 3, and the cache is intact`, async (t) => {
    const { project, served, cacheFiles, expire } = await setUp(t);
    await project.run('watch');
    const cached = () => cacheFiles().map((path) => readFileSync(path, 'utf8'));
    const before = cached();
    expire();
    Object.assign(served, files);
    const { code, stderr } = await project.run('watch');
    assert.deepEqual([code, cached()], [3, before]);
    assert.match(stderr, cause);
  });
}

test('only the trusted key counts, in any of its spellings', async (t) => {
  const { project } = await setUp(t);
  project.write({ 'key.pem': PEM });
  const raw = Buffer.from(publicKey.export({ format: 'jwk' }).x, 'base64url');
  for (const key of ['key.pem', raw.toString('hex'), raw.toString('base64')]) {
    assert.equal((await project.run(['watch', '--registry-key', key], { SWAPCHECK_REGISTRY_KEY: '' })).code, 1);
  }
  assert.equal((await project.run('watch', { SWAPCHECK_REGISTRY_KEY: '' })).code, 3);
});

test('concurrent runs share one cache, and a damaged one is fetched again', async (t) => {
  const { project, cacheFiles } = await setUp(t);
  const codes = await Promise.all(Array.from({ length: 6 }, async () => (await project.run('watch')).code));
  assert.deepEqual([codes, cacheFiles().length], [[1, 1, 1, 1, 1, 1], 1]);
  const [path] = cacheFiles();
  writeFileSync(path, readFileSync(path).subarray(0, 100));
  assert.equal((await project.json('watch')).registry_source, 'remote');
});

test('a weaker source never overrides a stronger one', async (t) => {
  const guess = { confidence: 'low', date_precision: 'estimated' };
  const row = (id, route, cost, status = 'active') => ({ id, route, provider: 'any', name: id, status, cost, limit: { context: 9, output: 9 }, source: 'https://a.example' });
  const text = snapshot({
    events: [
      event('openai-api', 'gpt-4o', '2028-01-01', guess),
      event('google-ai-studio', 'gemini-2.5-pro', '2028-01-01', guess),
      event('google-vertex', 'claude-opus-4-6', '2027-02-05', guess),
      event('openai-api', 'gpt-6-sol', day(40), { ...guess, last_verified: day(-30) }),
      event('openai-api', 'gpt-4.1', '2027-03-01'),
      event('a-later-route', 'gpt-6-sol', '2027-01-01'),
    ],
    models: [
      row('gemini-3.8-flash', 'google-ai-studio', { input: 0.75, output: 3.75 }),
      row('claude-opus-4-6', 'google-vertex', { input: 5, output: 25 }, 'deprecated'),
      row('gpt-6-sol', 'openai-api', { input: 3, output: 11 }),
    ],
  });
  const ids = ['gpt-4o', 'gemini-2.5-pro', 'google-vertex:claude-opus-4-6', 'gpt-6-sol', 'gpt-4.1', 'gemini-3.8-flash'];
  const { project } = await setUp(t, text, { 'swapcheck.yaml': { models: ids.map((id) => ({ id })) } });
  await project.run(`--as-of ${day(1)}`);
  const locked = Object.fromEntries(project.readJson('models.lock').models.map((entry) => [entry.id, entry]));
  assert.deepEqual([locked['gpt-4o'].effective, locked['gemini-2.5-pro'].status], ['2027-01-14', 'rerouted']);
  assert.deepEqual([locked['claude-opus-4-6'].status, locked['gpt-6-sol'].status], ['ok', 'ok']);
  assert.deepEqual([locked['gemini-3.8-flash'].cost.output, locked['gpt-6-sol'].cost.output], [7.5, 11]);
  assert.equal(locked['gpt-4.1'].effective, '2027-03-01');
});

/** The default registry as seen through a proxy on loopback that refuses every tunnel. */
async function behindProxy(t) {
  const { url, server } = await serve(t, () => ({ status: 502 }));
  const tunnels = [];
  server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.on('error', () => {}).end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  });
  return { tunnels, project: new Project({ 'a.py': openaiCall('gpt-6-luna') }, { SWAPCHECK_OFFLINE: '', HTTPS_PROXY: url }) };
}

test('the default registry goes through the proxy, falls back, and is not waited for again', async (t) => {
  const { project, tunnels } = await behindProxy(t);
  const { code, stdout } = await project.run('watch');
  assert.equal(code, 0);
  assert.match(stdout, /cannot use the registry.*using the bundled snapshot[^]*Registry of [\d-]+ \(bundled\)/);
  const tried = tunnels.length;
  await project.run('watch');
  assert.deepEqual([tried > 0, tunnels.length], [true, tried]);
});

test('old data warns after a week, and is no answer after the maximum age', async (t) => {
  const { project } = await behindProxy(t);
  const on = (days, more = '') => project.run(`watch --as-of ${day(days)} ${more}`);
  assert.doesNotMatch((await on(7)).stdout, /days old/);
  assert.match((await on(8)).stdout, /8 days old/);
  assert.deepEqual([(await on(60)).code, (await on(61)).code, (await on(61, '--offline')).code], [0, 3, 0]);
  project.write({ 'b.py': openaiCall('gpt-4') });
  assert.equal((await on(61)).code, 1);
});

test("a company's own CA is trusted through NODE_EXTRA_CA_CERTS", async (t) => {
  const { text, signature } = signed(snapshot());
  const tls = require('./support/tls.js').selfSigned();
  const { url } = await serve(t, ({ path }) => ({ body: path.endsWith('.sig') ? signature : text }), tls);
  const project = new Project({ 'ca.pem': tls.ca }, { SWAPCHECK_OFFLINE: '', SWAPCHECK_REGISTRY_URL: `${url}/s.json`, SWAPCHECK_REGISTRY_KEY: PEM });
  assert.equal((await project.run('watch')).code, 3);
  assert.equal((await project.json('watch', { NODE_EXTRA_CA_CERTS: project.path('ca.pem') })).registry_source, 'remote');
});
