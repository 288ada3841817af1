// Writes the files that follow from the Rust types and package.json. With --check, it fails if one is stale.
'use strict';

const { existsSync, mkdirSync, readFileSync, writeFileSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { compile } = require('json-schema-to-typescript');
const manifest = require('../package.json');
const { build, root } = require('./build.js');
const platforms = require('./platforms.js');

/** @param {unknown} value */
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** @param {string} platform */
function platformPackage(platform) {
  const [os, cpu, abi] = platform.split('-');
  const { name, version, license, engines, repository } = manifest;
  const libc = { gnu: ['glibc'], musl: ['musl'] }[abi];
  const description = `Swapcheck's native addon for ${platforms[platform]}. Install ${name}, which picks it.`;
  return { name: `${name}-${platform}`, version, description, license, repository, main: 'swapcheck.node', files: ['swapcheck.node', 'NOTICE'], os: [os], cpu: [cpu], libc, engines };
}

/**
 * One declaration for each definition. An option's type and a result's with the same name are the same type.
 * @param {{ definitions: Record<string, object> }[]} schemas
 */
async function declarations(schemas) {
  const definitions = Object.assign({}, ...schemas.map((schema) => schema.definitions));
  const plain = JSON.parse(JSON.stringify({ type: 'object', definitions }), (_, schema) => {
    const { allOf, oneOf, ...own } = schema ?? {};
    // Properties beside a reference or a choice would be lost, and a description on a reference would copy its type.
    if (own.properties && (allOf || oneOf)) return { allOf: [own, ...(allOf ?? [{ oneOf }])] };
    return allOf?.length === 1 ? allOf[0] : schema;
  });
  const options = { bannerComment: '// Generated from the Rust types by `npm run generate`.', additionalProperties: false, unreachableDefinitions: true };
  const text = await compile(plain, 'Root', options);
  return text.replace('export interface Root {}\n', '').replaceAll(/( \*\n)? \* This interface was referenced by .*\n.*\n/g, '').replaceAll('/**\n */\n', '');
}

async function generate() {
  const { files, options, results } = JSON.parse(require(build('dev')).schemas());
  /** @type {Record<string, string>} */
  const wanted = { 'types.d.ts': await declarations([options, results]) };
  for (const [name, schema] of Object.entries(files)) wanted[`schemas/${name}.json`] = json(schema);
  for (const platform of Object.keys(platforms)) wanted[`npm/${platform}/package.json`] = json(platformPackage(platform));

  const optionalDependencies = Object.fromEntries(Object.keys(platforms).map((platform) => [`${manifest.name}-${platform}`, manifest.version]));
  wanted['package.json'] = json({ ...manifest, optionalDependencies });

  // `npm install` drops a package that is not published yet from the lock, and `npm ci` then refuses that lock.
  const lock = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  for (const name of Object.keys(optionalDependencies)) lock.packages[`node_modules/${name}`] ??= { optional: true };
  if (!process.argv.includes('--check')) wanted['package-lock.json'] = json(lock);

  for (const [name, text] of Object.entries(wanted)) {
    const path = join(root, name);
    if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
    if (process.argv.includes('--check')) {
      console.error(`${name} is stale. Run \`npm run generate\`.`);
      process.exitCode = 1;
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
  }
}

generate();
