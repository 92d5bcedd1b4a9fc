/** Learns which lines of the changed Go files a check ran, from the cover profiles of `go test`. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { quote } from './core-text.ts';
import { type ChangedSource, surveyChange } from './eco-go-reach-survey.ts';
import { compiledLanguage, functionsByLines } from './eco-reach-compiled.ts';
import { type CountedSpan, lineAt, lineStarts, unrunLinesIn } from './eco-reach-text.ts';
import { withoutComments } from './eco-source.ts';
import type { Language, Load, ProcessRecord, RecordFile, Watch, WatchedCommand } from './eco-types-reach.ts';
import { readText } from './sys-file.ts';
import { SH, SYSTEM } from './sys-platform.ts';
import { findProgram } from './sys-which.ts';

const SOURCES_FILE = 'go/sources.json';
/** Left by a `go test` that was watched, and by any `go` that may have run code and was not. */
const WATCHED_FILE = 'go/watched';
const UNWATCHED_FILE = 'go/unwatched';
const PROFILE = /^go\/profile\./;
const MAX_PROFILE_BYTES = 100_000_000;
/** The file, then `line.column,line.column statements count`. */
const BLOCK = /^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$/gm;

const base = compiledLanguage(/\.go$/, {
  // A directive is no comment: it changes what is built.
  tokens: /\/\/go:.*|(\/\/.*|\/\*[\s\S]*?\*\/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`/g,
  functionHeaders: [/^func (?:\([^)\n]*\) ?)?([\p{L}\p{N}_]+)/gmu],
});

/**
 * It stands first on the PATH, so a Makefile's `go test` is seen too, and each gets a profile of its own. Flags in GOFLAGS
 * would also reach any `go` that a test starts. Before 1.20, -coverpkg links packages into tests that do not import them.
 * A package with no tests needs the covdata tool, which a toolchain that Go downloaded may be unable to start.
 */
function standIn(realGo: string, folder: string, linked: readonly ChangedSource[]): string {
  const packages = [...new Set(linked.map(({ importPath }) => importPath))].join(',');
  return `#!${SH}
go=${quote(realGo)}
folder=${quote(folder)}
packages=${quote(packages)}
all_have_tests=${linked.every(({ hasTests }) => hasTests)}
case $PATH in "$folder/go/bin:"*) PATH=\${PATH#*:} ;; esac
unwatched() {
  touch "$folder/${UNWATCHED_FILE}" 2>/dev/null
  exec "$go" "$@"
}
case $1 in
  test) ;;
  vet | list | env | version | mod | fmt | doc) exec "$go" "$@" ;;
  *) unwatched "$@" ;;
esac
settings=$("$go" env GOVERSION GOFLAGS GOROOT 2>/dev/null)
case $settings in go1.[2-9][0-9]*) ;; *) unwatched "$@" ;; esac
case " $* $settings" in
  *-cover* | *-bench* | *-fuzz* | *-overlay* | *-toolexec* | *-exec* | *' -c '* | *' -C'* | *'.go '*) unwatched "$@" ;;
esac
if ! $all_have_tests; then
  case $settings in */toolchain@*) unwatched "$@" ;; esac
  "$go" tool -n covdata >/dev/null 2>&1 || unwatched "$@"
fi
profile=$(mktemp "$folder/go/profile.XXXXXX" 2>/dev/null) || unwatched "$@"
touch "$folder/${WATCHED_FILE}"
[ -n "$packages" ] || exec "$go" "$@"
shift
exec "$go" test "-coverprofile=$profile" "-coverpkg=$packages" "$@"
`;
}

const ADDED_OUTPUT: Watch['addedOutput'] = [
  { from: /^warning: no packages being tested depend on matches for pattern .*\n/gm, to: '' },
  { from: /^\t(\S+)\t+coverage: 0\.0% of statements$/gm, to: '?   \t$1\t[no test files]' },
  { from: /^coverage: (?:[\d.]+% of statements in .*|\[no statements\])\n/gm, to: '' },
  { from: /\tcoverage: (?:[\d.]+% of statements in [^[\n]*[^[\s]|\[no statements\])/g, to: '' },
];

function watch({ root, folder, changed, searchPath, text }: WatchedCommand): Watch {
  const realGo = changed.length > 0 && SYSTEM.runsShebangs ? findProgram('go', { PATH: searchPath }) : undefined;
  // A `go` that is named by its path would run tests beside those that are watched.
  const sources = realGo && !/\/go (?:test|run|build)\b/.test(text) ? surveyChange(root, changed) : [];
  if (!realGo || sources.length === 0) return { env: {}, evaded: false };
  const bin = join(folder, 'go/bin');
  const linked = sources.filter(({ mayBeLinked }) => mayBeLinked);
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(folder, SOURCES_FILE), JSON.stringify(sources));
  writeFileSync(join(bin, 'go'), standIn(realGo, folder, linked), { mode: 0o755 });
  const env = { PATH: `${bin}${delimiter}${searchPath}` };
  // The project's own figures of coverage stay as they are.
  return { env, evaded: false, addedOutput: / --?cover/.test(text) ? undefined : ADDED_OUTPUT };
}

/** `blocks` are the matches of `BLOCK` for this file. One that has none was not built, or has no statements. */
function loadOf(path: string, text: string, blocks: readonly RegExpExecArray[]): Load {
  if (blocks.length === 0 || /^\/\/line |\/\*line /m.test(text)) return { path };
  const starts = lineStarts(text);
  const lines = text.split('\n');
  // Go counts columns in bytes.
  const offsetOf = (line: number, column: number): number =>
    (starts[line - 1] ?? 0) + Buffer.from(lines[line - 1] ?? '').toString('utf8', 0, column - 1).length;
  const spans = blocks.map((block): CountedSpan => {
    const [fromLine = 0, fromColumn = 0, toLine = 0, toColumn = 0, count = 0] = block.slice(2).map(Number);
    return { from: offsetOf(fromLine, fromColumn), to: offsetOf(toLine, toColumn), ran: count > 0 };
  });
  const ranByLine = new Map<number, boolean>();
  for (const { from, ran } of spans) {
    const line = lineAt(starts, from);
    if (!ranByLine.get(line)) ranByLine.set(line, ran);
  }
  const functions = functionsByLines(text, base.syntax, ranByLine);
  return { path, functions, unrunLines: unrunLinesIn(withoutComments(text, base.syntax), spans) };
}

function readRecord({ text, folder, allNames, sourceOf }: RecordFile): ProcessRecord | undefined {
  const sources: ChangedSource[] = JSON.parse(text);
  if (allNames.includes(UNWATCHED_FILE)) return { loads: [], mains: [], blind: true };
  if (!allNames.includes(WATCHED_FILE)) return undefined;
  const profiles = allNames
    .filter((name) => PROFILE.test(name))
    .map((name) => readText(join(folder, name), MAX_PROFILE_BYTES));
  if (profiles.some(({ ok }) => !ok)) return { loads: [], mains: [], blind: true };
  // Each package's tests repeat the blocks of all.
  const distinct = new Set(profiles.flatMap((profile) => (profile.ok ? profile.value.split('\n') : [])));
  const blocks = [...[...distinct].join('\n').matchAll(BLOCK)];
  const loads = sources
    .filter(({ mayBeLinked }) => mayBeLinked)
    .map(({ path, importPath }) => {
      const own = blocks.filter(([, file]) => file === `${importPath}/${basename(path)}`);
      return loadOf(path, sourceOf(path), own);
    });
  // The manifest stands for the unchanged files, which are not watched.
  const manifests = [...new Set(sources.map(({ manifest }) => manifest))].map((path) => ({ path }));
  return { loads: [...loads, ...manifests], mains: [], blind: false };
}

export const goLanguage: Language = { ...base, watch, isRecord: (name) => name === SOURCES_FILE, readRecord };
