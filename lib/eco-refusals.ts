/** The wording, and the small tests, from which adapters build their refusals. */

import { matchesAny } from './core-glob.ts';
import { fail, ok } from './core-result.ts';
import type { Refusable } from './eco-types-commands.ts';

export const INSTALLS = 'installs or publishes. Work with what is installed, or tell the user what is missing';
export const RUNS_INLINE_CODE = 'runs inline code. Write the code to a file and run that';
export const PRELOADS =
  'loads code ahead of the program. Import it from the file instead, or put it in a package script';
export const STARTS_OTHER_CODE = 'can start other code or another program. Leave it out';

const INSTALLING_VERB = /^(?:install|uninstall|get|add|remove|update|publish|download|fetch)$/;

/** Quotes the first argument that matches, and goes on with `why`. */
export function refuseMatch(args: readonly string[], patterns: RegExp | RegExp[], why: string): string | undefined {
  const all = [patterns].flat();
  const arg = args.find((candidate) => matchesAny(candidate, all));
  return arg === undefined ? undefined : `\`${arg.slice(0, 60)}\` ${why}`;
}

/** `allowed` is separated by spaces. A missing verb is not refused. */
export function refuseOtherVerbs(verb: string | undefined, allowed: string): string | undefined {
  const verbs = allowed.split(' ');
  if (verb === undefined || verbs.includes(verb)) return undefined;
  if (INSTALLING_VERB.test(verb)) return `\`${verb}\` ${INSTALLS}`;
  return `\`${verb}\` is not an allowed subcommand. These are: ${verbs.join(', ')}`;
}

/** All the arguments, where `marker` is not among them. */
export function argumentsBefore(args: readonly string[], marker: string): readonly string[] {
  return args.includes(marker) ? args.slice(0, args.indexOf(marker)) : args;
}

export function unlessRefused<Value>(refusal: string | undefined, value: Value): Refusable<Value> {
  return refusal ? fail('refused', refusal) : ok(value);
}
