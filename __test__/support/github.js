// GitHub's REST API on loopback, over a real bare repository.
// If GITHUB_OPENAPI names GitHub's dereferenced API description, each request is held against that too.
'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');
const { Project } = require('./cli.js');
const { serve } = require('./server.js');

const TOKEN = 'test-token-5c1e9d7a';
const IDENTITY = { GIT_AUTHOR_NAME: 'A', GIT_AUTHOR_EMAIL: 'a@example.com', GIT_COMMITTER_NAME: 'A', GIT_COMMITTER_EMAIL: 'a@example.com' };
const description = process.env.GITHUB_OPENAPI && JSON.parse(readFileSync(process.env.GITHUB_OPENAPI, 'utf8'));

function gitIn(cwd) {
  const env = { PATH: process.env.PATH, GIT_INDEX_FILE: undefined, ...IDENTITY };
  return (args, input) => execFileSync('git', Array.isArray(args) ? args : args.split(' '), { cwd, env, input, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

function holdAgainstDescription(template, { method, body }, query) {
  const operation = description.paths[`/repos/{owner}/{repo}${template}`][method.toLowerCase()];
  for (const name of query.keys()) assert.ok(operation.parameters.some((parameter) => parameter.name === name), name);
  if (!body) return;
  const { schema } = operation.requestBody.content['application/json'];
  const ajv = new (require('ajv'))({ strict: false, validateFormats: false });
  assert.ok(ajv.validate({ ...schema, additionalProperties: false }, body), ajv.errorsText());
}

/** Commits `project`, and serves a copy of it as acme/shop under an Enterprise server's path. */
async function github(t, project) {
  const local = gitIn(project.dir);
  for (const command of ['init -q -b main', 'add -A', 'commit -qm start']) local(command);
  const { dir } = new Project();
  local(['clone', '-q', '--bare', '.', dir]);
  local('remote add origin git@github.com:acme/shop.git');
  const git = gitIn(dir);
  const [pulls, comments] = [[], []];

  const commit = (sha) => ({
    sha,
    message: git(`log -1 --format=%B ${sha}`),
    tree: { sha: git(`rev-parse ${sha}^{tree}`) },
    parents: git(`log -1 --format=%P ${sha}`).split(' ').map((parent) => ({ sha: parent })),
  });
  const files = (range) => git(`diff --name-only ${range}`).split('\n').map((filename) => ({ filename, patch: git(['diff', range, '--', filename]).replace(/^[^]*?@@/, '@@') }));
  const routes = {
    'GET ': () => ({ default_branch: 'main' }),
    'GET /git/ref/{ref}': (ref) => ({ object: { sha: git(`rev-parse --verify refs/${ref}`) } }),
    'GET /git/commits/{commit_sha}': commit,
    'GET /contents/{path}': (path, _, query) => ({ sha: git(['rev-parse', `${query.get('ref')}:${path}`]) }),
    'POST /git/blobs': (_, { content, encoding }) => ({ sha: git('hash-object -w --stdin', Buffer.from(content, encoding)) }),
    'POST /git/trees': (_, { base_tree, tree }) => {
      git(`read-tree ${base_tree}`);
      git('update-index --index-info', tree.map(({ mode, sha, path }) => `${mode} ${sha}\t${path}\n`).join(''));
      return { sha: git('write-tree') };
    },
    'POST /git/commits': (_, { message, tree, parents }) => commit(git(`commit-tree ${tree} -p ${parents[0]}`, message)),
    'POST /git/refs': (_, { ref, sha }) => ({ ref, done: git(['update-ref', ref, sha, '']) }),
    'PATCH /git/refs/{ref}': (ref, { sha }) => ({ ref, done: git(`update-ref refs/${ref} ${sha}`) }),
    'GET /pulls': (_, __, query) => pulls.filter(({ head }) => `acme:${head}` === query.get('head')),
    'POST /pulls': (_, body) => pulls[pulls.push({ ...body, number: pulls.length + 1, html_url: `https://example.com/pull/${pulls.length + 1}` }) - 1],
    'GET /pulls/{pull_number}/files': () => files('main...feature'),
    'PATCH /pulls/{pull_number}': (number, body) => Object.assign(pulls[number - 1], body),
    'GET /compare/{basehead}': (range) => ({ files: files(range) }),
    'GET /issues/{issue_number}/comments': () => comments,
    'POST /issues/{issue_number}/comments': (_, body) => comments[comments.push({ ...body, id: comments.length + 1, user: { type: 'Bot' } }) - 1],
    'PATCH /issues/comments/{comment_id}': (id, body) => Object.assign(comments[id - 1], body),
  };

  const server = await serve(t, (request) => {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return { status: 401, body: { message: 'Bad credentials' } };
    const { pathname, searchParams } = new URL(request.path, 'http://github');
    const asked = `${request.method} ${decodeURIComponent(pathname).replace('/api/v3/repos/acme/shop', '')}`;
    for (const [route, handle] of Object.entries(routes)) {
      const match = new RegExp(`^${route.replace(/\{\w+\}/, '(.+)')}$`).exec(asked);
      if (!match) continue;
      if (description) holdAgainstDescription(route.split(' ')[1], request, searchParams);
      try {
        return { status: request.method === 'POST' ? 201 : 200, body: handle(match[1], request.body, searchParams) };
      } catch {
        break;
      }
    }
    return { status: request.method === 'GET' ? 404 : 422, body: { message: 'Not Found' } };
  });
  Object.assign(project.env, { GITHUB_TOKEN: TOKEN, GITHUB_API_URL: `${server.url}/api/v3` });
  return { git, local, dir, pulls, comments, requests: server.requests };
}

module.exports = { github };
