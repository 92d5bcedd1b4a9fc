/** Learns which lines of the changed Rust files a check ran, from a build of its own with LLVM's counters. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from './core-text.ts';
import { compiledLanguage, functionsByLines } from './eco-reach-compiled.ts';
import { bracketsOpenedBy, definitionsIn, lineAt, lineStarts } from './eco-reach-text.ts';
import { bareCode } from './eco-source.ts';
import type { Language, Load, ProcessRecord, Rebuild, RecordFile, WatchedCommand } from './eco-types-reach.ts';
import { SH, SYSTEM } from './sys-platform.ts';

const REPORT_FILE = 'rust/lines.lcov';
/** A comment, with one level of comments inside it. */
const COMMENT = String.raw`//.*|/\*(?:/\*[\s\S]*?\*/|[\s\S])*?\*/`;
const LITERAL = String.raw`\bb?r(#*)"[\s\S]*?"\2|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'`;
/** It may have been run by the compiler, which counts nothing. */
const CONSTANT_FUNCTION = /^.*\bconst (?:\w+ )*fn /;

const MACRO_CALL = /\w! ?[([{]/;

const base = compiledLanguage(/\.rs$/, {
  tokens: new RegExp(`(${COMMENT})|${LITERAL}`, 'g'),
  functionHeaders: [/^[ \t]*(?:(?:pub(?:\([^)\n]*\))?|default|const|async|unsafe|extern) +)*fn (\w+)/gm],
});

/** The second flag, with `%c` in the file's name, keeps the counts in the file, so a killed process loses none. */
const COUNTING = ['-Cinstrument-coverage', '-Cllvm-args=-runtime-counter-relocation'];

/** Each gets `$here`, the folder that holds them. */
const SCRIPTS = {
  // LLVM's tools must be of the compiler's own version. rustup's llvm-tools come first, then the PATH, then Debian's.
  'find-tools': `version=$(rustc -vV | sed -n 's/^LLVM version: \\([0-9]*\\).*/\\1/p')
IFS=:
for bin in "$(rustc --print target-libdir)/../bin" $PATH "/usr/lib/llvm-$version/bin"; do
  "$bin/llvm-cov" --version 2>/dev/null | grep -q "version $version\\." || continue
  [ -x "$bin/llvm-profdata" ] && exec ln -s "$bin" "$here/tools"
done
exit 1`,
  // cargo gives it only the workspace's own crates, so built dependencies are used as they are.
  compile: `"$@" ${COUNTING.join(' ')} || exit
for word; do
  case $previous in --crate-name) name=$word ;; --out-dir) out=$word ;; esac
  case $word in extra-filename=*) suffix=\${word#*=} ;; esac
  previous=$word
done
for built in "$out/$name$suffix" "$out/lib$name$suffix.so" "$out/lib$name$suffix.dylib"; do
  if [ -f "$built" ]; then printf '%s\\n' "$built" >>"$here/programs"; fi
done`,
  // The program of an example in the documentation is removed once it has run.
  'run-example': `kept=$(mktemp "$here/example.XXXXXX") && cp "$1" "$kept" && printf '%s\\n' "$kept" >>"$here/programs"
exec "$@"`,
  // A process with a cleared environment leaves its counts where it ran.
  report: `[ -z "$(find . -name 'default_*.profraw')" ] || exit 1
"$here/tools/llvm-profdata" merge -sparse -o "$here/merged" "$here"/*.profraw || exit
while IFS= read -r program; do set -- -object "$program" "$@"; done <"$here/programs"
shift
"$here/tools/llvm-cov" export -format=lcov -skip-functions -instr-profile "$here/merged" "$@" >"$here/partial" || exit
mv "$here/partial" "$here/../${REPORT_FILE}"`,
};

function rebuild({ folder, changed, text }: WatchedCommand): Rebuild | undefined {
  if (SYSTEM.name !== 'Linux' || !/\bcargo\b/.test(text)) return undefined;
  const here = join(folder, 'rust');
  mkdirSync(here);
  for (const [name, script] of Object.entries(SCRIPTS))
    writeFileSync(join(here, name), `#!${SH}\nhere=${quote(here)}\n${script}\n`, { mode: 0o755 });
  const exampleFlags = [...COUNTING, `--test-runtool=${here}/run-example`];
  return {
    prepare: [join(here, 'find-tools')],
    env: {
      RUSTC_WORKSPACE_WRAPPER: join(here, 'compile'),
      CARGO_ENCODED_RUSTDOCFLAGS: exampleFlags.join('\x1f'),
      CARGO_INCREMENTAL: '0',
      LLVM_PROFILE_FILE: join(here, '%p-%m%c.profraw'),
    },
    report: [join(here, 'report'), ...changed],
  };
}

/** The later lines of each call of a macro. An argument that the macro also puts in a message is counted only there. */
function linesInMacros(text: string): number[] {
  const found: number[] = [];
  let depth = 0;
  for (const [index, line] of bareCode(text, base.syntax).split('\n').entries()) {
    const isInside = depth > 0;
    const from = isInside ? 0 : line.search(MACRO_CALL);
    if (isInside) found.push(index + 1);
    if (from !== -1) depth = Math.max(0, depth + bracketsOpenedBy(line.slice(from)));
  }
  return found;
}

/** `section` is the file's part of the report: a `DA:line,count` for each line that has code. */
function loadOf(path: string, text: string, section: string): Load {
  const counts = section.matchAll(/^DA:(\d+),(\d+)/gm);
  const ranByLine = new Map(Array.from(counts, ([, line, count]) => [Number(line), count !== '0']));
  const starts = lineStarts(text);
  const constant = definitionsIn(text, base.syntax).filter(({ from, to }) =>
    CONSTANT_FUNCTION.test(text.slice(from, to)),
  );
  for (const { line, to } of constant) {
    for (let each = line; each <= lineAt(starts, to); each++) ranByLine.delete(each);
  }
  const inMacros = new Set(linesInMacros(text));
  const unrunLines = [...ranByLine].flatMap(([line, ran]) => (ran || inMacros.has(line) ? [] : [line]));
  return { path, functions: functionsByLines(text, base.syntax, ranByLine), unrunLines };
}

/** A file that the report lacks may hold only types, or be built for another system, so nothing is known of it. */
function readRecord({ text, changed, sourceOf }: RecordFile): ProcessRecord {
  const sections = text.split(/^SF:/m);
  const loads = changed.map((path) => {
    const own = sections.filter((section) => section.startsWith(`${path}\n`));
    return own.length === 1 ? loadOf(path, sourceOf(path), own.join('')) : { path };
  });
  return { loads, mains: [], blind: false };
}

export const rustLanguage: Language = {
  ...base,
  watch: () => ({ env: {}, evaded: false }),
  rebuild,
  isRecord: (name) => name === REPORT_FILE,
  readRecord,
};
