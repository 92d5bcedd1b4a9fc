/** Reads the options of node and of the runtimes like it: what they run, and whether they load other code first. */

import { matchesAny } from './core-glob.ts';
import { ok } from './core-result.ts';
import { LINT, LOOK, purposeOfFile, TEST } from './eco-purposes.ts';
import { PRELOADS, RUNS_INLINE_CODE, refuseMatch, STARTS_OTHER_CODE, unlessRefused } from './eco-refusals.ts';
import type { Purpose, PurposeOf, Refusable, Validator } from './eco-types-commands.ts';

const OPTIONS_THAT_STAND_ALONE = [
  /=/, // has its value attached
  /^(?:-c|--check|--test|--test-only|--watch)$/, // modes
  /^--no-.*$/, // turns something off
  /^--(?:trace-(?:warnings|deprecation|uncaught|exit)|enable-source-maps|expose-gc)$/, // diagnostics
  /^--experimental-(?:vm-modules|\w+-types|test-coverage|sqlite)$/, // features
];

/** They tune the runtime and load nothing. */
const TUNING_OPTIONS = [
  /^--max[-_]\w+[-_]space[-_]size=\d+$/, // memory
  /^--no-[\w-]+$/, // turns something off
  /^--(?:(?:trace|throw|pending)-\w+|enable-source-maps|expose-gc)$/, // diagnostics
  /^--(?:openssl-legacy-provider|experimental-(?:vm-modules|\w+-types|sqlite))$/, // features
  /^--(?:disable-warning|unhandled-rejections|conditions)=[\w-]+$/, // settings whose value is a plain word
];

const INLINE_OPTIONS = [/^(?:-[epi]+|--eval|--print|--interactive)(?:=|$)/, /(?:^|=)\s*data:/i];
const PRELOAD_OPTION = /^(?:-r|--(?:require|import|(?:experimental-)?loader|env-file[\w-]*|test-global-setup))(?:=|$)/;
const STEERING_OPTION = /^--(?:inspect|openssl-config|experimental-(?:default-)?config|snapshot-blob)/;

export function isTuningOption(option: string): boolean {
  return matchesAny(option, TUNING_OPTIONS);
}

/** Where node's own options end. An option not known to stand alone is taken to have a value, so none hides after it. */
export function nodeOperandIndex(args: readonly string[]): number {
  const found = args.findIndex((arg, index) => {
    const previous = args[index - 1] ?? '';
    if (previous === '--') return true;
    const isValue = previous.startsWith('-') && !matchesAny(previous, OPTIONS_THAT_STAND_ALONE);
    return !arg.startsWith('-') && !isValue;
  });
  return found === -1 ? args.length : found;
}

/** Node reads `--a_b` as `--a-b`. */
function withDashes(option: string): string {
  return option.replace(/^--[\w-]+/, (name) => name.replaceAll('_', '-'));
}

export function nodeRefusal(args: readonly string[], validator: Validator): string | undefined {
  const options = args.slice(0, nodeOperandIndex(args)).map(withDashes);
  return (
    refuseMatch(options, INLINE_OPTIONS, RUNS_INLINE_CODE) ??
    refuseMatch(options, STEERING_OPTION, STARTS_OTHER_CODE) ??
    refuseMatch(options, /^--run(?:=|$)/, 'skips the check of the script. Use `npm run`') ??
    (validator.inScript ? undefined : refuseMatch(options, PRELOAD_OPTION, PRELOADS))
  );
}

/** For a program that takes only node's `--eval` and `--print`. */
export function inlineCodeRefusal(args: readonly string[]): string | undefined {
  return refuseMatch(args.slice(0, nodeOperandIndex(args)), /^(?:-[ep]+|--eval|--print)(?:=|$)/, RUNS_INLINE_CODE);
}

/** Anyone may tune the runtime through NODE_OPTIONS, and a package script may load the project's files with it. */
export function admitNodeOptions(name: string, value: string, validator: Validator): Refusable<undefined> | undefined {
  if (name !== 'NODE_OPTIONS') return undefined;
  const options = value.split(/\s+/).filter(Boolean);
  if (options.every(isTuningOption)) return ok(undefined);
  if (!validator.inScript || /["\\]/.test(value)) return undefined;
  const refusal = refuseMatch(options, /data:|^--(?:inspect|openssl-config)/i, STARTS_OTHER_CODE);
  return unlessRefused(refusal ?? validator.argumentsRefusal(options), undefined);
}

export function runtimePurpose(args: readonly string[], purposeOf: PurposeOf): Purpose {
  const firstSource = args.findIndex((arg, index) => {
    const isPreloaded = /^(?:-r|--(?:req|imp|.*loader))/.test(args[index - 1] ?? '');
    return /^[^-].*\.[cm]?[jt]sx?$/.test(arg) && !isPreloaded;
  });
  const fileIndex = Math.min(nodeOperandIndex(args), firstSource === -1 ? args.length : firstSource);
  const options = args.slice(0, fileIndex);
  if (options.some((option) => /^(?:-v|--version|-h|--help|-[ep]+|--eval|--print)$/.test(option))) return LOOK;
  if (options.includes('--test')) return TEST;
  if (options.includes('--check') || options.includes('-c')) return LINT;
  const [file, ...rest] = args.slice(fileIndex);
  const tool = /node_modules\/(?:\.bin\/)?([\w-]+)/.exec(file ?? '')?.[1];
  return tool ? purposeOf([tool === 'typescript' ? 'tsc' : tool, ...rest]) : purposeOfFile(file);
}
