// Writes src/generated: the probe's sources for delivery, and types and validators from the schemas.
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  writeFileSync
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { deflateSync } from 'node:zlib';

import Ajv from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { compile } from 'json-schema-to-typescript';

const root = fileURLToPath(new URL('..', import.meta.url));
const read = path =>
  readFileSync(join(root, path), 'utf8').replaceAll('\r\n', '\n');

const record = JSON.parse(read('src/core/record.schema.json'));
const { properties } = JSON.parse(read('schema/plugin.json'));
const settings = { type: 'object', properties };

function probeModule() {
  const files = readdirSync(join(root, 'cellmeter/probe'), { recursive: true })
    .map(name => `probe/${name.replaceAll('\\', '/')}`)
    .filter(name => name.endsWith('.py'))
    .sort();
  const { 'probe/bootstrap.py': bootstrap, ...sources } = Object.fromEntries(
    files.map(name => [name, read(`cellmeter/${name}`)])
  );
  const bundle = deflateSync(JSON.stringify(sources)).toString('base64');
  return (
    `export const bootstrap: string = ${JSON.stringify(bootstrap)};\n` +
    `export const bundle: string = '${bundle}';\n`
  );
}

// Compiled here, so that the page needs neither Ajv nor `eval`.
function validatorModule() {
  const ajv = new Ajv({
    allowUnionTypes: true,
    messages: false,
    inlineRefs: false,
    code: { source: true, esm: true }
  });
  ajv.addSchema(record, 'record');
  ajv.addSchema(settings, 'settings');
  const code = standaloneCode(ajv, {
    validateRecord: 'record',
    validateStart: 'record#/definitions/start',
    validateSettings: 'settings'
  });
  return `// @ts-nocheck\n${code}\n`;
}

/** The schema's type is `name`, and that of a definition such as `cpu` is `ICpu`. */
function typesOf(schema, name) {
  const copy = structuredClone({ ...schema, title: name });
  for (const [key, definition] of Object.entries(copy.definitions ?? {})) {
    definition.title = `I ${key}`;
  }
  return compile(copy, name, {
    additionalProperties: false,
    bannerComment: '',
    format: false,
    ignoreMinAndMaxItems: true
  });
}

async function settingsModule() {
  const required = Object.keys(properties);
  const defaults = Object.fromEntries(
    required.map(name => [name, properties[name].default])
  );
  return (
    (await typesOf({ ...settings, required }, 'ISettings')) +
    `export const DEFAULT_SETTINGS: ISettings = ${JSON.stringify(defaults)};\n`
  );
}

/** Leaves a file alone that is current, since a linter or a test may be reading it. */
function write(name, text) {
  const file = join(root, 'src/generated', name);
  if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    writeFileSync(file, text);
  }
}

mkdirSync(join(root, 'src/generated'), { recursive: true });
write('probe.ts', probeModule());
write('validators.ts', validatorModule());
write('record.ts', await typesOf(record, 'IRecord'));
write('settings.ts', await settingsModule());
