/** One step of a planned command. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { CommandSite } from './command-paths.ts';
import type { Launch } from './command-policy.ts';
import { COMMAND_SUPPORTS } from './command-table.ts';
import type { CommandKind } from './core-check.ts';
import { commandIn } from './core-text.ts';
import type { Installer, Purpose } from './eco-types-commands.ts';
import { leadsToFolder } from './sys-link.ts';
import { within } from './sys-path.ts';

export interface CommandStep extends Launch {
  /** A spelling that plans to this same step, and that trivially different spellings share. */
  text: string;
  argv: string[];
  env: Record<string, string>;
  kind: CommandKind;
  /** It has globs, which an earlier step may give more to match. */
  globbed?: true;
  /** Present when it fetches packages. */
  installer?: Installer;
  /**
   * Present for shell text that joins commands. It names the programs that the shell is to hand back, so that each has
   * its own status: those of them that are `checks`, or `all` of them.
   */
  handsBack?: { programs: string[]; which: 'checks' | 'all' };
}

/** An interpreter may complete the path that it is given, as with an extension. */
function fileThatRuns(named: string): string {
  const candidates = [named, ...COMMAND_SUPPORTS.flatMap((support) => support.entryFiles?.(named) ?? [])];
  return candidates.find((path) => existsSync(path) && !leadsToFolder(path)) ?? named;
}

export function finishStep(line: string, argv: string[], purpose: Purpose, site: CommandSite): CommandStep {
  const { root } = site.policy.paths;
  const text = commandIn(within(root, site.cwd), line);
  const file = purpose.file && fileThatRuns(resolve(site.cwd, purpose.file));
  const entry = file && within(root, file);
  return { text, argv, cwd: site.cwd, env: {}, kind: purpose.kind, ...(entry ? { entry } : {}) };
}
