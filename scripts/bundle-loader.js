// Acuvo Code in one file. It is built from the TypeScript source by `npm run bundle`, and needs only Node's own modules.
//
// This loader comes first. Then comes one part for each source file, under that file's name: plain JavaScript that
// loads what the file imports and returns what it exports. The entry point, bin/acuvo.ts, is last.
//
// Each part stands in a block comment and is compiled when it is first imported, since parsing all of them would nearly
// double the time to start. Where a part holds a star and then a slash, one more backslash stands between the two.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const { compileFunction } = require('node:vm');

// For each part, the line of this file where it starts, and an empty function around its comment.
const parts = new Map();
const loaded = new Map();

// A stack trace shows the part's source file, and the line in this file.
function compile(name) {
  const { line, holder } = parts.get(name);
  const comment = String(holder).slice('() => {/*'.length, -'*/}'.length);
  const code = comment.replace(/\*\\(\\*)\//g, '*$1/');
  const place = { filename: `acuvo.mjs#${name}`, lineOffset: line - 1 };
  return compileFunction(`'use strict';${code}`, ['importNow', 'importLater'], place);
}

// Stands for `import`: gives the exports of a part or of a Node module.
function importNow(name) {
  if (name.startsWith('node:')) return require(name);
  if (!loaded.has(name)) loaded.set(name, compile(name)(importNow, importLater));
  return loaded.get(name);
}

// Stands for `import()`.
async function importLater(name) {
  return importNow(name);
}
