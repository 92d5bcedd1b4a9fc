import assert from 'node:assert/strict';
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { SERVERS, served } from './support/languages.js';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { edit, write } from './support/projects.js';

const TOOLCHAINS = { gopls: ['go version'], 'rust-analyzer': ['cargo --version'] };
const having = (name, ...more) =>
  needs(`test -e "${SERVERS[name].program ?? SERVERS[name].typescript}"`, ...(TOOLCHAINS[name] ?? []), ...more);
const check = (file) => call('check_types', { file });

/** In a folder whose name each server escapes in its own way. */
async function session(name, files, steps, args = []) {
  const temp = folder();
  const { cwd: plain, env } = served(name, files, { TMPDIR: temp });
  const cwd = `${plain} é@[1]+`;
  renameSync(plain, cwd);
  const played = steps.map((step) => (typeof step === 'function' ? () => step(cwd) : step));
  const run = await scripted({}, [...played, 'Done.'], { cwd, env, args: ['--max-rounds', '20', ...args] });
  assert.deepEqual(readdirSync(temp), []);
  return run;
}

for (const [server, { lib, use, name, line, declared, rename, files }] of Object.entries(SERVERS)) {
  test(`${server} answers the four questions, and says what each edit broke`, having(server), async () => {
    const { results } = await session(server, {}, [
      call('find_references', { file: use, line, column: name }),
      call('find_definition', { file: use, line }),
      call('list_symbols', { file: lib }),
      check(use),
      edit(use, '1, 2', '1, 2, 3'),
      edit(use, '1, 2, 3', '1, 2'),
      edit(lib, ...rename),
      (cwd) => {
        writeFiles(cwd, { [lib]: files[lib], [use]: files[use].replace(/["']x["']|true/, '1') });
        return check(use);
      },
    ]);
    const [references, definition, symbols, errors, broken, mended, renamed, clean] = results;
    assert.ok(references.includes(`\n${declared}`) && references.includes(`\n${use}:${line}:`), references);
    assert.equal(definition, `1 definition of \`${name}\`.\n${declared}`);
    assert.equal(symbols, `1 symbol in ${lib}, each after its line.\n${declared.split(':')[1]} function ${name}`);
    assert.match(errors, new RegExp(`^${server} finds 1 error in ${use}.\n${use}:3:\\d+ .+$`));
    const brought = (at) => new RegExp(`^Edited .*\nThis change brought 1 new error:\n${use}:${at}:\\d+ .+$`);
    assert.match(broken, brought(line));
    assert.equal(mended, `Edited ${use} at line ${line}.`);
    assert.match(renamed, brought('[12]'));
    assert.equal(clean, `${server} finds no errors in ${use}.`);
  });
}

test('columns count characters in a file with a BOM, CRLF and emoji, and a wrong place is explained', async () => {
  const file = 'src/odd.ts';
  const text = "\ufeffimport { add } from './lib.js';\r\nconst s = '😀😀'; add(s, 1);\r\n";
  const at = (where) => call('find_definition', { file, ...where });
  const { results } = await session('tsc', { [file]: text, 'a.rb': '' }, [
    check(file),
    at({ line: 2, column: 21 }),
    at({ line: 2, column: 'sub' }),
    at({ line: 40 }),
    check('a.rb'),
    check('src/gone.ts'),
  ]);
  assert.match(results[0], /\nsrc\/odd.ts:2:21 Argument of type 'string'/);
  assert.match(results[1], /^1 definition of `s`.\nsrc\/odd.ts:2:7 /);
  assert.match(results[2], /has nothing at `sub`.*Give one of "add"/);
  assert.match(results[3], /has no line 40/);
  assert.match(results[4], /^No server here reads `a.rb`, only TypeScript/);
  assert.match(results[5], /gone\.ts` does not exist/);
});

test('an edit starts the server, and a moved file keeps its old errors and shows its new ones', async () => {
  const { results } = await session('tsc', {}, [
    edit('src/use.ts', 'import', '// One line lower.\nimport'),
    call('move_file', { from: 'src/use.ts', to: 'src/deep/use.ts' }),
    write('src/many.ts', Array.from({ length: 25 }, (_, at) => `export const n${at}: string = ${at};\n`).join('')),
  ]);
  assert.equal(results[0], 'Edited src/use.ts at line 1.');
  assert.match(results[1], /brought 1 new error:\nsrc\/deep\/use.ts:2:21 Cannot find module '.\/lib.js'.*$/);
  assert.match(results[2], /brought 25 new errors:\n(src\/many.ts:.*\n){20}… and 5 more.$/);
});

test('a denied file is not quoted, even with no sandbox', async () => {
  const files = {
    '.acuvo/config.json': { denyPaths: ['private.ts'] },
    'src/private.ts': "export const word = 'swordfish';\n",
    'src/peek.ts': "import { word } from './private.js';\nexport const n: 'a' = word;\n",
  };
  const steps = [check('src/peek.ts'), call('find_definition', { file: 'src/peek.ts', line: 2, column: 'word' })];
  const { results } = await session('tsc', files, [...steps, check('src/private.ts')], ['--sandbox', 'off']);
  assert.match(results[0], /^tsc finds/);
  assert.match(results[2], /denyPaths/);
  assert.doesNotMatch(results.join(), /swordfish/);
});

test('a Go file for another build is unchecked, and does not hide the errors of an edit', having('gopls'), async () => {
  const files = { 'other.go': '//go:build never\n\npackage calc\n' };
  const { results } = await session('gopls', files, [check('other.go'), edit('use.go', '1, 2', '1')]);
  assert.match(results[0], /^No answer from the Go server: .*The file is unchecked/);
  assert.match(results[1], /brought 1 new error:\nuse.go:2:\d+ not enough arguments/);
});

/** Only the compiler finds this error. */
const moved = {
  'src/lib.rs': 'pub mod calc;\n',
  'src/calc.rs': 'pub struct S;\npub fn twice(s: S) -> (S, S) {\n    (s, s)\n}\n',
};

test('Rust is checked by cargo, and is unchecked where cargo did not get to it', having('rust-analyzer'), async () => {
  const { results } = await session('rust-analyzer', { ...moved, 'src/stray.rs': '' }, [
    check('src/calc.rs'),
    check('src/stray.rs'),
    write('src/lib.rs', 'pub mod calc;\nfn open( {\n'),
    check('src/calc.rs'),
  ]);
  assert.match(results[0], /finds 1 error in src\/calc.rs.\nsrc\/calc.rs:3:9 use of moved value/);
  assert.match(results[1], /no crate includes the file. The file is unchecked/);
  assert.match(results[3], /at an error in .\/src\/lib.rs. The file is unchecked/);
});

const BWRAP = 'bwrap --ro-bind / / --unshare-pid --unshare-net true';

test('a build script cannot write to the workspace from the sandbox', having('rust-analyzer', BWRAP), async () => {
  const files = { ...moved, 'build.rs': 'fn main() { std::fs::write("made.txt", "x").unwrap(); }\n' };
  const { results, cwd } = await session('rust-analyzer', files, [check('src/calc.rs')], ['--sandbox', 'on']);
  assert.match(results[0], /cargo check failed: failed to run custom build command.*The file is unchecked/);
  for (const name of ['made.txt', 'target']) assert.ok(!existsSync(join(cwd, name)), name);
});
