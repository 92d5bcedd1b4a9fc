/** Tells whether a check starts a runner that always reports, so that a success without a report means that no test ran. */
import { dig, parseJson } from './core-json.ts';
import { patternsFor } from './eco-patterns.ts';
import { textsIn } from './eco-report.ts';
import type { CheckCommand, UsualReport } from './eco-types-runner.ts';

const LAUNCHERS = [/\w+=\S* /, ...patternsFor('launcher'), ...patternsFor('wrapper')].map(({ source }) => source);
const LAUNCHED = new RegExp(`^(?:${LAUNCHERS.join('|')})*`);

/** With any of these in a command or its scripts, the report may never come our way. */
const OUT_OF_SIGHT = [
  /(?<!\|)\|(?!\|)|>(?!&)/, // a pipe or a redirection
  /\bcd /, // another folder's settings
  /\b(?:npm|pnpm|yarn|bun)(?: (?!-- )[^\s&;]+)* (?:-[wCFr]|--?(?:ws|workspaces?|prefix|filter|cwd|dir|recursive))\b/, // or its scripts
];
/** It runs no tests, or has settings that are not looked at here. */
const UNUSUAL_ARGUMENT = /\$| --(?:help|version|config|package|opts|root|projects?|list\w*|show\w*)\b/;
/** Settings that come from a file or package other than Node's or the runner's own. */
const BORROWED_SETTINGS = /\b(?:extends|preset)\b|(?:require\(|from )['"](?!node:|path|vite|jest|@playwright)/;

function settingsOf({ files, packageKey, variable }: UsualReport, { folders, env }: CheckCommand): string[] {
  const manifests = packageKey ? textsIn(folders, ['package.json']).map(parseJson) : [];
  return [
    ...textsIn(folders, files),
    ...manifests.map((manifest) => JSON.stringify(dig(manifest, packageKey ?? '') ?? '')),
    (variable && env[variable]) || '',
  ];
}

export function mustReport(usual: UsualReport, check: CheckCommand): boolean {
  const { kind, fullText, direct } = check;
  if (kind !== 'test' || OUT_OF_SIGHT.some((pattern) => pattern.test(fullText))) return false;
  const commands = fullText.split(/&&|[;\n]/).map((command) => command.trim().replace(LAUNCHED, ''));
  const calls = commands.filter((command) => usual.start.test(command));
  if (calls.length === 0) return false;
  // A script is handed the arguments of the command that calls it.
  const forwarded = commands.filter((command) => /^(?:npm|pnpm|yarn|bun) /.test(command));
  const lines = [...calls, ...forwarded, direct.replace(LAUNCHED, '')];
  if (lines.some((line) => UNUSUAL_ARGUMENT.test(line) || usual.otherOutput.test(line))) return false;
  if (usual.variable && fullText.includes(usual.variable)) return false;
  return !settingsOf(usual, check).some((text) => BORROWED_SETTINGS.test(text) || usual.otherOutput.test(text));
}
